// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/simulator/shaping.h"

namespace gr::gpudsp::classify {

/// A clean signal around 0 Hz.
struct waveform {
    series samples;
    double width = 0;       ///< Roughly what it occupies.
    double symbol_rate = 0; ///< 0 unless it has symbols of one length on one carrier.
    double margin = 0;      ///< dB of SNR that it needs, beyond the usual, to differ from its kin.
};

/// What is asked of a modulator. It leaves the rest to chance.
struct order {
    double length; ///< About so many symbols, or reciprocal bandwidths.
    bool packet;   ///< With a preamble and the habits of cheap radios.
    random_source& random;
};

// linear.cc
waveform psk(const order& wanted, int phases);
waveform pi4_dqpsk(const order& wanted);
waveform square_qam(const order& wanted, int side);
waveform spread_spectrum(const order& wanted);
waveform other_constellation(const order& wanted);

// keyed.cc
waveform fsk(const order& wanted, int tones);
waveform gmsk(const order& wanted);
waveform ook(const order& wanted);

// analogue.cc
waveform carrier(const order& wanted);
waveform am(const order& wanted);
waveform fm(const order& wanted);
waveform ssb(const order& wanted);
waveform other_analogue(const order& wanted);
/// Coloured noise, at times with a receiver's spurs or with clicks.
waveform clutter(const order& wanted);

// wideband.cc
waveform ofdm(const order& wanted);
waveform chirps(const order& wanted);
waveform hops(const order& wanted);

} // namespace gr::gpudsp::classify
