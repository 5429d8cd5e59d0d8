gpudsp_engine_sources(
    carrier_cpu.cc carrier_cuda.cu carrier_excision.cc
    dc_cpu.cc dc_cuda.cu dc_estimator.cc line_remover.cc line_remover_cuda.cu mixer.cc
    resampler.cc resampler_cuda.cu simd.cc
    qa_carriers.cc qa_primitives.cc qa_register_fft.cc qa_resampler.cc)
