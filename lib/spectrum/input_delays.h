// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/spectrum.h>

namespace gr::gpudsp {

/// How late the signal is on each input, in samples after the earliest one.
struct input_delays {
    static constexpr std::size_t most_samples = 1 << 24;

    std::array<std::size_t, max_inputs> whole{};
    std::array<float, max_inputs> fractions{}; ///< From -0.5 to 0.5.
    std::size_t longest = 0;                   ///< Of `whole`.

    /// `config` must be valid.
    explicit input_delays(const spectrum_config& config);

    /// Throws std::invalid_argument unless the delays are fit, and at most `room` samples apart.
    static void validate(const spectrum_config& config, std::size_t room);
};

} // namespace gr::gpudsp
