gpudsp_engine_sources(
    correlator_bank_cpu.cc correlator_bank_cuda.cu false_alarms.cc simd.cc
    template_dc.cc template_engine.cc template_passes_cuda.cu
    template_plan.cc template_search.cc
    qa_templates.cc)
