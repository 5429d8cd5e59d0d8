gpudsp_engine_sources(packet_parser.cc packet_sequencer.cc qa_packets.cc)
