gpudsp_engine_sources(meter_cpu.cc meter_cuda.cu)
