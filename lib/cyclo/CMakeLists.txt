gpudsp_engine_sources(
    cycle_cpu.cc cycle_engine.cc cyclo_engine.cc excerpt.cc fam_cpu.cc fam_pairs_cpu.cc
    line_finder.cc ssca_cpu.cc symbol_rate.cc zoom.cc
    cuda_stages.cu cycle_cuda.cu excerpt_cuda.cu fam_cuda.cu fam_pairs_cuda.cu
    fam_staged_cuda.cu row_averager_cuda.cu ssca_cuda.cu
    qa_cycles.cc qa_cyclo.cc qa_cyclo_options.cc)
