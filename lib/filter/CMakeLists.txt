gpudsp_engine_sources(
    channelizer.cc channelizer_cpu.cc channelizer_cuda.cu qa_channelizer.cc
    filter_cpu.cc filter_cuda.cu filter_engine.cc filter_plan.cc oscillator.cc qa_filter.cc)
