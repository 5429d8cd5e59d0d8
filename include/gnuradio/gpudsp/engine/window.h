// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace gr::gpudsp {

/// A window by name, or the user's own taps.
///
/// Names: rectangular, hann, hamming, blackman_harris, flattop, kaiser (beta 8.6) and kaiser:BETA.
/// Named windows are periodic, as scipy.signal.get_window gives them.
class window_spec
{
public:
    window_spec(const char* name) : d_name(name) {}
    window_spec(std::string name) : d_name(std::move(name)) {}
    window_spec(std::vector<double> taps) : d_taps(std::move(taps)), d_own_taps(true) {}

    /// Throws std::invalid_argument, naming `owner`, unless this makes a window of `size` taps.
    std::vector<double> taps(std::size_t size, const std::string& owner) const;

    bool is_named() const { return !d_own_taps; }

private:
    std::string d_name;
    std::vector<double> d_taps;
    bool d_own_taps = false;
};

} // namespace gr::gpudsp
