// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

namespace gr::gpudsp {

enum class keying {
    fsk,  ///< A 1 at `offset + deviation`, a 0 at `offset - deviation`.
    psk,  ///< A 1 and a 0 in opposite phases.
    dpsk, ///< A 1 reverses the phase.
};

/// Throws std::invalid_argument, naming `owner`, for anything but fsk, psk (or bpsk) and dpsk.
keying parse_keying(const std::string& name, const std::string& owner);

/// How bits are sent.
struct fsk_signal {
    double sample_rate = 0; ///< Hz
    double bit_rate = 0;    ///< Hz. A bit lasts 2 to 3000 samples (1500 for PSK), whole or not.
    double deviation = 0;   ///< Hz. Only FSK has one.
    double offset = 0;      ///< Hz from the centre of the stream.
    sample_format format = sample_format::cf32;
    keying modulation = keying::fsk;
    double bt = 0; ///< Bandwidth-time product of GFSK's Gaussian filter; 0 for none.

    double samples_per_bit() const { return sample_rate / bit_rate; }
};

/// Gives two planes with one float for each input sample, the filters' delay taken out:
/// d = (|f1| - |f0|) / (|f1| + |f0|) and u = |f1| - |f0|, where f1 and f0 are the outputs of a
/// band-pass and a one-bit matched filter for each tone. For PSK they are the sum and the
/// difference of two successive bits, so d is 1 where the phase stays and -1 where it reverses.
/// A sample that is not finite counts as 0.
std::unique_ptr<row_engine> make_fsk_demodulator(const fsk_signal& signal,
                                                 const engine_options& options = {});

} // namespace gr::gpudsp
