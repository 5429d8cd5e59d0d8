gpudsp_engine_sources(
    clean_ring.cc faint_looks.cc hidden_packets.cc piece_offsets_cuda.cu
    sample_ring.cc schedule.cc tag_clock.cc tracker.cc tracker_plan.cc
    tracker_tasks.cc transmitters.cc period_fit.cc
    qa_schedule.cc qa_tracker.cc)
