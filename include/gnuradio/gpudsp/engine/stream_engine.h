// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace gr::gpudsp {

constexpr std::size_t max_inputs = 64;

enum class memory_space { host, device };

struct engine_info {
    std::string backend;            ///< cpu or cuda:N
    std::size_t inputs = 1;         ///< Streams read in step.
    std::size_t item_size = 0;      ///< Bytes in a sample.
    std::size_t batch = 0;          ///< Samples of host memory to a submit() at full speed.
    std::size_t last_item_size = 0; ///< Bytes in an item of the last input, if not `item_size`.
    memory_space input_space = memory_space::host; ///< Where it reads samples without a copy.

    std::size_t item_size_of(std::size_t input) const
    {
        return last_item_size != 0 && input + 1 == inputs ? last_item_size : item_size;
    }
};

/// A run of samples, equally long on each of an engine's inputs.
struct samples {
    std::array<const void*, max_inputs> data{};
    std::size_t count = 0;
    memory_space space = memory_space::host;

    /// What is left of this run after its first `skipped` samples.
    samples after(std::size_t skipped, std::size_t item_size) const
    {
        return after(skipped, engine_info{"", max_inputs, item_size});
    }

    samples after(std::size_t skipped, const engine_info& info) const
    {
        samples rest = *this;
        for (std::size_t i = 0; i < max_inputs; ++i)
            if (data[i] != nullptr)
                rest.data[i] = static_cast<const char*>(data[i]) + skipped * info.item_size_of(i);
        rest.count -= skipped;
        return rest;
    }
};

/// The asynchronous contract that every job keeps, on every back end.
///
/// An engine reads one unbroken stream, whose samples count from 0 at construction and at each
/// reset(). Results do not depend on how the stream is cut into submissions. Work in flight is
/// bounded, and only wait() and reset() wait for a GPU. One thread at a time may call an engine.
class stream_engine
{
public:
    virtual ~stream_engine() = default;

    virtual const engine_info& info() const = 0;

    /// Takes as much of `input` as there is room for and returns that count. After 0, collect
    /// results or wait(). What was taken must stay unchanged until released() has passed it.
    virtual std::size_t submit(const samples& input) = 0;

    /// How many of the submitted samples the engine no longer reads.
    virtual std::uint64_t released() = 0;

    /// Ends the stream: whatever the samples so far still yield becomes results.
    /// Only reset() allows more input.
    virtual void drain() = 0;

    /// Whether input is unreleased or results are due or uncollected.
    virtual bool busy() = 0;

    /// Returns once more input is released or a result is ready, or at once if nothing is due.
    virtual void wait() = 0;

    /// Forgets the stream and any uncollected results, and releases all input.
    virtual void reset() = 0;
};

template <class Result>
class engine : public stream_engine
{
public:
    /// The oldest finished result, or null. It lives until the next collect() or reset().
    virtual const Result* collect() = 0;
};

/// Consecutive rows of floats, each made from a stretch of the stream.
struct row_batch {
    std::size_t rows = 0;
    std::vector<const float*> planes; ///< One for each output, holding `rows` rows end to end.
    std::uint64_t first_sample = 0;   ///< Where the first row's stretch begins.
    std::uint64_t stride = 0;         ///< Samples from one row's beginning to the next's.
    std::uint64_t frames = 0;         ///< Frames averaged into each row; 0 if the job has none.
    std::uint64_t extent = 0;         ///< Samples in a row's stretch, if more than `stride`.
    const std::uint64_t* clipped = nullptr; ///< Samples at full scale, if the job counts them.

    // A batch of one integration on the stream's clock may have begun before `first_sample`.
    double lead = 0;           ///< By so many samples of the clock, lost ones included.
    std::uint64_t earlier = 0; ///< By so many samples that were received.
};

class row_engine : public engine<row_batch>
{
public:
    /// Floats in a row, for each output.
    virtual std::vector<std::size_t> row_sizes() const = 0;
};

/// Submits all of `input`, handing the results that finish meanwhile to `sink`.
template <class Result, class Sink>
void feed(engine<Result>& job, samples input, Sink&& sink)
{
    while (input.count > 0) {
        const std::size_t taken = job.submit(input);
        input = input.after(taken, job.info());
        while (const Result* result = job.collect())
            sink(*result);
        if (taken == 0)
            job.wait();
    }
}

/// Ends the stream and hands all remaining results to `sink`.
template <class Result, class Sink>
void finish(engine<Result>& job, Sink&& sink)
{
    job.drain();
    while (job.busy()) {
        job.wait();
        while (const Result* result = job.collect())
            sink(*result);
    }
}

} // namespace gr::gpudsp
