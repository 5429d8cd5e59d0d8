// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/non_finite.h"
#include "core/nvtx_range.h"
#include "core/pipeline.h"

#include <optional>

namespace gr::gpudsp {

/// The engine contract over a pipeline. A job adds step(), restart() and collect().
template <class Interface>
class pipelined_engine : public Interface, public watches_input
{
public:
    const engine_info& info() const override { return d_pipeline->info(); }
    std::size_t submit(const samples& input) override { return d_pipeline->submit(input); }
    std::uint64_t released() override { return d_pipeline->released(); }
    void drain() override { d_pipeline->drain(); }
    bool busy() override { return d_pipeline->busy(); }
    void wait() override { d_pipeline->wait(); }

    void reset() override
    {
        d_pipeline->reset();
        d_watched = 0;
        restart();
    }

    non_finite_counter& watch_input(sample_format format) override
    {
        d_device->activate();
        d_sample_size = item_size(format);
        if (!d_non_finite)
            d_non_finite = make_for_backend<non_finite_counter>(*d_device, format);
        return *d_non_finite;
    }

protected:
    pipelined_engine(const engine_options& options, const std::string& owner)
        : d_owner(owner), d_device(device::open(options, owner)),
          d_results_on_device(options.results_on_device)
    {
    }

    device& backend() const { return *d_device; }

    /// Called once, from the job's constructor.
    void open_pipeline(const pipeline_shape& shape)
    {
        d_pipeline.emplace(*d_device, shape, d_results_on_device,
                           [this](const step_input& input) { return watched_step(input); });
    }

    step_result next_result() { return d_pipeline->collect(); }
    void enlarge_results(std::size_t bytes) { d_pipeline->enlarge_results(bytes); }

private:
    /// Does one bounded piece of work on the front of `input`.
    virtual step_outcome step(const step_input& input) = 0;

    /// Forgets the stream.
    virtual void restart() = 0;

    /// Samples are looked at as the job leaves them behind, so overlap does not count twice.
    step_outcome watched_step(const step_input& input)
    {
        const nvtx_range profiled(d_owner.c_str());
        const step_outcome done = step(input);
        const bool finished = input.last && done.advanced == 0 && done.result_bytes == 0;
        const std::uint64_t end = input.first + (finished ? input.count : done.advanced);
        if (d_non_finite && end > d_watched) {
            for (std::size_t i = 0; i < info().inputs; ++i)
                d_non_finite->look_at(input.data[i],
                                      (end - input.first) * info().item_size_of(i) / d_sample_size);
            d_watched = end;
        }
        return done;
    }

    std::string d_owner;
    std::unique_ptr<device> d_device;
    std::unique_ptr<non_finite_counter> d_non_finite;
    std::size_t d_sample_size = 0; ///< An item may be a vector of samples.
    std::uint64_t d_watched = 0;   ///< The counter has seen the stream up to here.
    bool d_results_on_device;
    std::optional<pipeline> d_pipeline;
};

/// A job whose results are rows of floats.
template <class Interface>
class pipelined_rows : public pipelined_engine<Interface>
{
public:
    const row_batch* collect() override
    {
        const step_result result = this->next_result();
        if (result.data == nullptr)
            return nullptr;
        row_batch& batch = d_batches[result.slot];
        const auto* plane = static_cast<const float*>(result.data);
        if (batch.clipped != nullptr) {
            batch.clipped = static_cast<const std::uint64_t*>(result.data);
            plane = reinterpret_cast<const float*>(batch.clipped + batch.rows);
        }
        batch.planes.clear();
        for (const std::size_t size : this->row_sizes()) {
            batch.planes.push_back(plane);
            plane += batch.rows * size;
        }
        return &batch;
    }

protected:
    using pipelined_engine<Interface>::pipelined_engine;

    /// Describes the rows that a step writes, plane after plane, and returns their bytes.
    /// If the batch has clip counts, they come before the planes.
    std::size_t announce(const step_input& input, const row_batch& batch)
    {
        d_batches[input.slot] = batch;
        return batch.rows * (row_bytes() + (batch.clipped != nullptr ? sizeof(*batch.clipped) : 0));
    }

    /// Bytes in one row of every plane.
    std::size_t row_bytes() const
    {
        std::size_t floats = 0;
        for (const std::size_t size : this->row_sizes())
            floats += size;
        return floats * sizeof(float);
    }

private:
    std::array<row_batch, pipeline::slots> d_batches;
};

using pipelined_row_engine = pipelined_rows<row_engine>;

} // namespace gr::gpudsp
