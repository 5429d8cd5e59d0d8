// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/spectrum_averager.h>

namespace gr::gpudsp {

/// Samples on 2 to 64 inputs, one vector of visibilities or Stokes parameters out for every
/// `averages` frames. Ports and tags are otherwise those of the spectrum averager.
class fx_correlator : public spectrum_averager
{
public:
    using sptr = std::shared_ptr<fx_correlator>;

    static sptr make(const fx_config& config, const block_options& options = {});

    /// As spectrum_engine::set_delays().
    virtual void set_delays(const std::vector<double>& delays) = 0;
};

} // namespace gr::gpudsp
