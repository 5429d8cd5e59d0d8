gpudsp_engine_sources(
    arrival_estimator.cc carriers.cc code_book.cc code_registry.cc code_search.cc demodulator.cc
    demodulator_cpu.cc demodulator_cuda.cu fsk_waveform.cc ghost_filter.cc packet_fitter.cc
    psk_channel.cc psk_search.cc recorded_template.cc
    search_cpu.cc search_cuda.cu search_plan.cc window_search.cc
    qa_code_changes.cc qa_code_search.cc qa_coherent.cc qa_dc_offset.cc qa_demodulator.cc
    qa_detection.cc qa_psk_search.cc qa_similar_codes.cc qa_tag_kinds.cc)
gpudsp_engine_sources(
    channel_fit.cc clean_stream.cc packet_canceller.cc packet_passes_cuda.cu second_search.cc
    second_search_queue.cc qa_interference.cc)
add_subdirectory(fit)
add_subdirectory(tracker)
