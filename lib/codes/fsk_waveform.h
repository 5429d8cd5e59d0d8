// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include "core/numbers.h"
#include "dsp/interval.h"

namespace gr::gpudsp {

/// Throws std::invalid_argument, naming `owner`, unless `signal` can be demodulated.
const fsk_signal& validated(const fsk_signal& signal, const std::string& owner);

/// The same, for a job that reads the samples themselves, where the offset must suit the format.
const fsk_signal& validated_for_samples(const fsk_signal& signal, const std::string& owner);

/// The same modulation as cf32 samples with no offset.
fsk_signal at_baseband(fsk_signal signal);

/// The same signal in cf32 samples.
inline fsk_signal decoded(fsk_signal signal)
{
    signal.format = sample_format::cf32;
    return signal;
}

/// Taps in each tone's filter.
std::size_t filter_length(const fsk_signal& signal);

/// Band-pass and one-bit matched filter in series, whose output is the larger where d shows
/// `bit`. The filter is moved up to the offset, which gives the same magnitudes as mixing the
/// signal down.
std::vector<std::complex<double>> tone_filter(const fsk_signal& signal, int bit);

/// Samples that a packet of `bits` bits covers.
std::size_t packet_length(const fsk_signal& signal, std::size_t bits);

/// The bits that d shows for a packet. PSK's first bit has none, as nothing comes before it.
std::vector<std::uint8_t> demodulated_bits(const fsk_signal& signal,
                                           const std::vector<std::uint8_t>& bits);

/// Samples from a packet's start to where d shows the first of those best.
double first_bit_centre(const fsk_signal& signal);

/// A packet of amplitude 1 at baseband, which begins at sample `-lead`. The lead is less than one
/// sample.
std::vector<cfloat> packet_waveform(const fsk_signal& signal, const std::vector<std::uint8_t>& bits,
                                    double lead = 0);

/// The code's recorded waveform if it has one, or else that of its bits.
std::vector<cfloat> packet_waveform(const fsk_signal& signal, const named_code& code);

/// The standard deviation of GFSK's filter, in bits.
double gaussian_blur(const fsk_signal& signal);

/// What a Gaussian filter adds to a ramp of slope 1, `distance` from its corner. Both are in the
/// filter's standard deviations.
double ramp_excess(double distance);

/// The interval `wanted` of cf32 samples at the positions `held`, finite and with the signal's
/// offset at 0.
std::vector<cfloat> baseband_of(const fsk_signal& signal, const cfloat* samples,
                                const interval& held, const interval& wanted);

} // namespace gr::gpudsp
