gpudsp_engine_sources(
    cyclo_engine.cc cuda_stages.cu row_averager_cpu.cc row_averager_cuda.cu
    ssca_cpu.cc ssca_cuda.cu fam_staged_cuda.cu qa_cyclo_options.cc
    fam_cpu.cc fam_pairs_cpu.cc fam_cuda.cu fam_pairs_cuda.cu qa_cyclo.cc)
