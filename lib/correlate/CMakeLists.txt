gpudsp_engine_sources(
    arrival_estimator.cc code_book.cc code_search.cc correlator_bank_cpu.cc demodulator.cc
    demodulator_cpu.cc fsk_waveform.cc peak_selector.cc search_cpu.cc search_plan.cc simd.cc
    code_roster.cc window_search.cc qa_code_changes.cc
    correlator_bank_cuda.cu demodulator_cuda.cu search_cuda.cu
    carriers.cc packet_fitter.cc recorded_template.cc replica_fitter.cc
    qa_coherent.cc qa_tag_kinds.cc qa_code_search.cc qa_demodulator.cc qa_detection.cc)
gpudsp_engine_sources(dc_cpu.cc dc_cuda.cu dc_estimator.cc qa_dc_offset.cc)
gpudsp_engine_sources(ghost_filter.cc qa_similar_codes.cc)
gpudsp_engine_sources(
    false_alarms.cc template_dc.cc template_engine.cc template_passes_cpu.cc template_passes_cuda.cu
    template_plan.cc template_search.cc qa_templates.cc
    line_remover.cc psk_channel.cc psk_search.cc resampler.cc qa_psk_search.cc qa_resampler.cc)
