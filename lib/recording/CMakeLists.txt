gpudsp_engine_sources(frame_unpacker.cc number_converter.cc read_ahead.cc recording_reader.cc qa_read_ahead.cc)
