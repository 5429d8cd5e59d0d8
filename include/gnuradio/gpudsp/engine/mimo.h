// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

namespace gr::gpudsp {

enum class mimo_method {
    mmse,         ///< x = (H'H + noise_variance I)^-1 H' y
    zero_forcing, ///< x = (H'H)^-1 H' y
};

/// Throws std::invalid_argument, naming `owner`, for anything but mmse and zf.
mimo_method parse_mimo_method(const std::string& name, const std::string& owner);

/// Linear detection of y = H x + noise, for symbols x of mean power 1.
struct mimo_config {
    int antennas = 2;          ///< 1 to 8.
    int layers = 2;            ///< 1 to `antennas`.
    double noise_variance = 0; ///< At each antenna. Above 0.
    mimo_method method = mimo_method::mmse;
    int subcarriers = 1200; ///< Each has its own H.
    int symbols = 14;       ///< Those that share one H.
};

/// Throws std::invalid_argument, naming `owner`, for a wrong field.
const mimo_config& validated(const mimo_config& config, const std::string& owner);

/// The inputs are [symbol][subcarrier] for each antenna, and then H as
/// [subcarrier][antenna][layer], all complex. The planes are [symbol][subcarrier] for each layer,
/// and then the linear SINR as [subcarrier][layer].
class mimo_engine : public row_engine
{
public:
    /// Holds for all that is not yet detected. Any thread may call this.
    virtual void set_noise_variance(double variance) = 0;
};

std::unique_ptr<mimo_engine> make_mimo_detector(const mimo_config& config,
                                                const engine_options& options = {});

} // namespace gr::gpudsp
