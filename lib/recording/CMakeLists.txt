gpudsp_engine_sources(number_converter.cc read_ahead.cc recording_reader.cc qa_read_ahead.cc)
