// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/block.h>

#include <cstdint>
#include <string>

namespace gr::gpudsp {

/// What every block that reads samples takes beside its job's configuration.
struct block_options {
    std::string backend = "auto"; ///< auto, cpu, cuda or cuda:N
    int threads = 1;              ///< CPU threads, 1 to 256. A GPU ignores it.
    double settling_time = 0.0;   ///< Seconds to discard at the start and after a gap or retune.
};

/// What every block that reads samples can be asked, from any thread.
///
/// These blocks follow rx_time, rx_rate and rx_freq tags. No result spans a gap, which is an
/// rx_time more than half a sample from the predicted time, or a change of rate or frequency.
/// A radio without a clock marks a gap by stating its rate and frequency again.
class stream_block : virtual public gr::block
{
public:
    /// "cpu" or "cuda:N".
    virtual std::string backend() const = 0;

    /// Why the block ended its flowgraph, or an empty string. GNU Radio cannot pass an exception
    /// on from a running block, so ask after a run.
    virtual std::string error() const = 0;

    virtual std::uint64_t samples_read() const = 0;
    virtual std::uint64_t gaps() const = 0;

    /// Samples that the gaps would have held.
    virtual std::uint64_t samples_lost() const = 0;

    /// Changes of frequency or sample rate.
    virtual std::uint64_t retunes() const = 0;

    /// Acts as an rx_rate tag on the next sample, for sources that send none.
    virtual void set_sample_rate(double sample_rate) = 0;

    /// Acts as an rx_freq tag on the next sample.
    virtual void set_center_frequency(double frequency) = 0;

    /// Ends this run's stream once `count` samples have been read, or now if they have been.
    /// Unlike stopping the flowgraph, this lets all results so far reach the blocks downstream.
    virtual void end_after(std::uint64_t count) = 0;

    /// Samples with a NaN or an infinity, over all inputs. While the block runs, the count can lag
    /// by the samples that its job still holds.
    virtual std::uint64_t samples_not_finite() const = 0;
};

} // namespace gr::gpudsp
