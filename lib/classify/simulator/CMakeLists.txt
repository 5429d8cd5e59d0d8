gpudsp_engine_sources(
    analogue.cc channel.cc keyed.cc linear.cc shaping.cc simulator.cc wideband.cc)
