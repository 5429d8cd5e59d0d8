gpudsp_engine_sources(
    cyclo_engine.cc fam_cpu.cc fam_pairs_cpu.cc fam_cuda.cu fam_pairs_cuda.cu qa_cyclo.cc)
