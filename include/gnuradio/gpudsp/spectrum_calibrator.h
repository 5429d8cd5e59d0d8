// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <cstdint>

namespace gr::gpudsp {

struct calibrator_config {
    std::int64_t bins = 0;
    double system_temperature = 0; ///< Kelvin of the state `off`; 0 if it is not known.
    double diode_temperature = 0;  ///< Kelvin that the state `diode` adds to `off`; 0 for no diode.
    bool accumulate = true;        ///< Average all spectra since a reset, and not only the latest.
};

/// Linear spectra in, (on - off) / off out, times the system temperature where that is known.
///
/// A spectrum's state is that of the latest `switch` tag: on, off or diode. It counts by its
/// `frames` tag, and by its weights if they are connected to the second input. Any message on the
/// port `reset` forgets the spectra so far.
class spectrum_calibrator : virtual public gr::block
{
public:
    using sptr = std::shared_ptr<spectrum_calibrator>;

    static sptr make(const calibrator_config& config);

    /// Kelvin, as given or as the diode shows; 0 if it is not known.
    virtual double system_temperature() const = 0;

    /// Why the block has stopped, or nothing.
    virtual std::string error() const = 0;
};

} // namespace gr::gpudsp
