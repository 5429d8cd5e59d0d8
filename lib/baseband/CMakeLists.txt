gpudsp_engine_sources(
    baseband_arrays.cc front_end.cc low_latency_scope.cc matrix_cpu.cc mimo.cc ofdm.cc ofdm_cpu.cc
    matrix_cuda.cu ofdm_cuda.cu qa_front_end.cc qa_mimo.cc qa_ofdm.cc)
