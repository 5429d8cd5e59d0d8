gpudsp_engine_sources(
    beacon_clocks.cc geodesy.cc least_squares.cc locator.cc multilateration.cc transmissions.cc)
