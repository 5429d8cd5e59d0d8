// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cyclo.h>
#include <gnuradio/gpudsp/stream_block.h>

namespace gr::gpudsp {

/// Samples in, one alpha profile out for every config.stride() * config.averages of them. If the
/// configuration sizes a surface, that leaves on a second output. cyclo_engine describes both.
///
/// The region is in hertz. A dictionary on the message port `region` changes it: each of the keys
/// frequency_range and alpha_range that it has gives a low and a high edge.
class spectral_correlation : virtual public stream_block
{
public:
    using sptr = std::shared_ptr<spectral_correlation>;

    /// `sample_rate` dates the outputs and scales their alpha_axis tag, until an rx_rate tag does.
    static sptr make(const cyclo_config& config, double sample_rate = 1.0,
                     const block_options& options = {});

    virtual std::size_t profile_size() const = 0;

    /// Holds from the next output that the block begins.
    virtual void set_region(const cyclo_region& region) = 0;
    virtual cyclo_region region() const = 0;
};

} // namespace gr::gpudsp
