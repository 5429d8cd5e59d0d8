gpudsp_engine_sources(spectrum.cc spectrum_cpu.cc)
