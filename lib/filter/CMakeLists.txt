gpudsp_engine_sources(
    filter_cpu.cc filter_cuda.cu filter_engine.cc filter_plan.cc oscillator.cc qa_filter.cc)
