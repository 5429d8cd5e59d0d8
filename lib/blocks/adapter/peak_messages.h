// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/detection.h>

#include <pmt/pmt.h>

namespace gr::gpudsp {

pmt::pmt_t peak_message(const dated_peak& dated);

/// Throws std::invalid_argument, naming the field, unless `message` is a peak's.
dated_peak read_peak_message(const pmt::pmt_t& message);

/// Makes the messages of detections, at whatever sample rate their peaks were found.
class detection_writer
{
public:
    explicit detection_writer(const fsk_signal& signal) : d_signal(signal), d_estimator(signal) {}

    pmt::pmt_t operator()(const dated_peak& dated);

private:
    fsk_signal d_signal;
    arrival_estimator d_estimator;
};

} // namespace gr::gpudsp
