gpudsp_engine_sources(
    backend.cc cpu_device.cc cpu_fft.cc pipeline.cc sample_clock.cc sample_format.cc thread_pool.cc
    window.cc cuda_device.cu cuda_fft.cu qa_core.cc qa_pipeline.cc)
if(NOT GPUDSP_WITH_CUDA)
    gpudsp_engine_sources(gpu_absent.cc)
endif()
