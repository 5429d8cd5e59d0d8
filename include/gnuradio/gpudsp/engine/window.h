// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace gr::gpudsp {

/// A window by name, or the user's own taps.
///
/// Names are those of the closed forms in scipy.signal.get_window, and rectangular and
/// blackman_harris. A parameter follows a colon: kaiser:BETA (8.6 without one), tukey:ALPHA,
/// gaussian:SIGMA. Named windows are periodic.
class window_spec
{
public:
    window_spec(const char* name) : d_name(name) {}
    window_spec(std::string name) : d_name(std::move(name)) {}
    window_spec(std::vector<double> taps) : d_taps(std::move(taps)), d_own_taps(true) {}

    /// Throws std::invalid_argument, naming `owner`, unless this makes a window of `size` taps.
    std::vector<double> taps(std::size_t size, const std::string& owner) const;

    bool is_named() const { return !d_own_taps; }
    const std::string& name() const { return d_name; }

private:
    std::string d_name;
    std::vector<double> d_taps;
    bool d_own_taps = false;
};

} // namespace gr::gpudsp
