gpudsp_engine_sources(
    dc_cpu.cc dc_cuda.cu dc_estimator.cc line_remover.cc
    qa_primitives.cc qa_register_fft.cc)
