gpudsp_engine_sources(
    frame_loops.cc spectrum.cc spectrum_cpu.cc
    cufft_summer_cuda.cu fused_summer_cuda.cu spectrum_cuda.cu
    qa_spectrum.cc)
