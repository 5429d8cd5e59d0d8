gpudsp_engine_sources(
    analogue.cc channel.cc keyed.cc linear.cc shaping.cc simulator.cc training.cc wideband.cc
    qa_simulated.cc)
