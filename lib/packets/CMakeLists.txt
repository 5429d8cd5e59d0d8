gpudsp_engine_sources(byte_order_finder.cc packet_parser.cc packet_sequencer.cc qa_packets.cc)
