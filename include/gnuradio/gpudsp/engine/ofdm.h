// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

namespace gr::gpudsp {

enum class cyclic_prefix {
    normal,   ///< 14 symbols to a subframe.
    extended, ///< 12 symbols to a subframe.
};

/// Throws std::invalid_argument, naming `owner`, for anything but normal and extended.
cyclic_prefix parse_cyclic_prefix(const std::string& name, const std::string& owner);

/// LTE's downlink: subcarriers 15 kHz apart on both sides of an empty centre, and 1 ms subframes.
/// Transforms are scaled by 1 / sqrt(fft_size), so noise has the same variance on both sides.
struct ofdm_config {
    int fft_size = 2048; ///< 128, 256, 512, 1024, 1536 or 2048.
    int antennas = 1;    ///< 1 to 8.
    cyclic_prefix prefix = cyclic_prefix::normal;
    int subcarriers = 0; ///< Even, and below fft_size. 0 for LTE's: 72, 180, 300, 600, 900 or 1200.
    sample_format format = sample_format::cf32; ///< Of the demodulator's samples. Complex only.

    double sample_rate() const { return 15e3 * fft_size; }
    int subframe_samples() const { return 15 * fft_size; }
    int subframe_symbols() const { return prefix == cyclic_prefix::normal ? 14 : 12; }
};

/// `config` with its subcarriers filled in. Throws std::invalid_argument, naming `owner`.
ofdm_config validated(ofdm_config config, const std::string& owner);

/// One input and one plane for each antenna. A row is a subframe, [symbol][subcarrier] complex,
/// from the lowest frequency up. In a last, unfinished subframe, the missing symbols are 0.
class ofdm_demodulator_engine : public row_engine
{
public:
    /// The sample at which the first subframe begins. Call it before the first submit() of a
    /// stream; reset() keeps it.
    virtual void set_start(std::uint64_t sample) = 0;
};

std::unique_ptr<ofdm_demodulator_engine> make_ofdm_demodulator(const ofdm_config& config,
                                                               const engine_options& options = {});

/// The reverse: an input item is a subframe, and a row is one complex sample.
std::unique_ptr<row_engine> make_ofdm_modulator(const ofdm_config& config,
                                                const engine_options& options = {});

} // namespace gr::gpudsp
