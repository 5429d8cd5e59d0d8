// SPDX-License-Identifier: GPL-3.0-or-later
#include "filter/filter_kernels.h"

#include "dsp/overlap_save.h"
#include "dsp/simd.h"
#include "dsp/stream_view.h"

#include <algorithm>
#include <numeric>

namespace gr::gpudsp {

namespace {

using simd::padding;

/// Outputs that share one sine and cosine; a table turns them on from there.
constexpr std::size_t mixer_run = 512;

/// What both methods share: a worker takes a tile of outputs from stored samples to the result.
class tiled_filter : public filter_kernels
{
public:
    void load(const std::vector<cfloat>& weights, const oscillator& mixer) final
    {
        for (std::size_t i = 0; i < mixer_run; ++i)
            d_turns[i] = cfloat(oscillator::phasor(-(i * d_shape.decimation * mixer.step)));
        load_weights(weights);
    }

    void run(const filter_task& task) final
    {
        d_pool.for_each(ceil_div(task.outputs, d_tile), [&](std::size_t tile, std::size_t worker) {
            const std::int64_t first = static_cast<std::int64_t>(tile) * d_tile;
            cfloat* scratch = d_scratch.data() + 2 * worker * d_row;
            run_tile(task, first, std::min(d_tile, task.outputs - first), scratch, scratch + d_row);
        });
    }

protected:
    /// A worker has two rows of scratch, each of `row` values and padding.
    tiled_filter(cpu_device& cpu, const filter_shape& shape, std::int64_t tile, std::size_t row)
        : d_shape(shape), d_pool(cpu.pool()), d_tile(tile), d_row(round_up(row, padding) + padding),
          d_scratch(cpu.allocate<cfloat>(2 * d_pool.size() * d_row))
    {
        std::fill_n(d_scratch.data(), d_scratch.size(), cfloat());
    }

    /// Decodes the samples under so many outputs from `first` on, and returns their number.
    std::int64_t fetch(const filter_task& task, std::int64_t first, std::int64_t outputs,
                       cfloat* to) const
    {
        const std::int64_t begin = first * d_shape.decimation;
        const std::int64_t count = d_shape.samples_for(outputs);
        stream_view{task.stored, d_shape.format, {task.zeros, task.length}}.read(
            {begin, begin + count}, to);
        return count;
    }

    /// Mixes `values` into the outputs from `first` on, by way of `spare`.
    void deliver(const filter_task& task, std::int64_t first, std::size_t count,
                 const cfloat* values, bool conjugate, cfloat* spare) const
    {
        if (conjugate || !task.mixer.stands_at_zero()) {
            const std::uint64_t step = d_shape.decimation;
            for (std::size_t i = 0, run = 0; i < count; i += run) {
                const std::uint64_t position = task.position + (first + i) * step;
                const std::size_t into = position / step % mixer_run;
                const cfloat common(oscillator::phasor(-task.mixer.at(position - into * step)));
                run = std::min(mixer_run - into, count - i);
                simd::rotate(values + i, conjugate, &d_turns[into], common, spare + i, run);
            }
            values = spare;
        }
        std::copy_n(values, count, reinterpret_cast<cfloat*>(task.out) + first);
    }

    const filter_shape d_shape;

private:
    virtual void load_weights(const std::vector<cfloat>& weights) = 0;
    virtual void run_tile(const filter_task& task, std::int64_t first, std::int64_t count,
                          cfloat* one, cfloat* other) const = 0;

    thread_pool& d_pool;
    std::int64_t d_tile;
    std::size_t d_row;
    buffer<cfloat> d_scratch;
    std::array<cfloat, mixer_run + padding> d_turns;
};

class direct_filter final : public tiled_filter
{
public:
    direct_filter(cpu_device& cpu, const filter_shape& shape)
        : tiled_filter(cpu, shape, tile_for(shape), shape.samples_for(tile_for(shape))),
          d_real(cpu.allocate<float>(2 * (shape.taps + padding))),
          d_imaginary(cpu.allocate<float>(d_real.size()))
    {
    }

private:
    /// Small enough for the first cache, unless the taps' overlap would then dominate.
    static std::int64_t tile_for(const filter_shape& shape)
    {
        return round_up(ceil_div(std::max(1024, 4 * shape.taps), shape.decimation),
                        shape.decimation <= shape.taps ? 4 : 1);
    }

    void load_weights(const std::vector<cfloat>& weights) override
    {
        d_complex = false;
        for (std::size_t i = 0; i < d_real.size(); ++i) {
            const cfloat weight = i / 2 < weights.size() ? weights[i / 2] : cfloat();
            d_real.data()[i] = weight.real();
            d_imaginary.data()[i] = weight.imag();
            d_complex = d_complex || weight.imag() != 0;
        }
    }

    void run_tile(const filter_task& task, std::int64_t first, std::int64_t count, cfloat* one,
                  cfloat* other) const override
    {
        fetch(task, first, count, one);
        simd::convolve(one,
                       {d_real.data(), d_complex ? d_imaginary.data() : nullptr,
                        static_cast<std::size_t>(d_shape.taps)},
                       d_shape.decimation, other, count);
        deliver(task, first, count, other, false, one);
    }

    buffer<float> d_real, d_imaginary;
    bool d_complex = false;
};

/// The power of two in the decimation is done by folding the spectrum, which shortens the second
/// transform.
class fft_filter final : public tiled_filter
{
public:
    fft_filter(cpu_device& cpu, const filter_shape& shape)
        : tiled_filter(cpu, shape, shape.frame_outputs(), shape.fft_size), d_size(shape.fft_size),
          d_folds(std::gcd<std::size_t>(shape.decimation, d_size / padding)),
          d_frames(d_size, d_folds), d_response(cpu.allocate<cfloat>(d_size))
    {
    }

private:
    void load_weights(const std::vector<cfloat>& weights) override
    {
        std::copy(weights.begin(), weights.end(), d_response.data());
    }

    void run_tile(const filter_task& task, std::int64_t first, std::int64_t count, cfloat* one,
                  cfloat* other) const override
    {
        const std::int64_t used = fetch(task, first, count, one);
        std::fill(one + used, one + d_size, cfloat());
        d_frames.transform(one, other);
        const bool clean = is_finite(other[0]); // It is the sum of the samples.
        if (!clean) {
            std::replace_if(one, one + used, std::not_fn(is_finite), cfloat());
            d_frames.transform(one, other);
        }
        d_frames.filter(other, d_response.data(), one, other);
        const std::size_t step = d_shape.decimation / d_folds;
        for (std::int64_t j = 1; step > 1 && j < count; ++j)
            other[j] = other[j * step];
        deliver(task, first, count, other, true, one);

        if (!clean)
            with_stored_type(d_shape.format, [&](auto type) {
                for (std::int64_t i = 0; i < used; ++i)
                    propagate_non_finite<decltype(type)>(
                        task, d_shape, first * d_shape.decimation + i, first, first + count);
            });
    }

    std::size_t d_size, d_folds;
    overlap_save d_frames;
    buffer<cfloat> d_response;
};

} // namespace

std::unique_ptr<filter_kernels> filter_kernels::make(cpu_device& cpu, const filter_shape& shape)
{
    if (shape.fft_size == 0)
        return std::make_unique<direct_filter>(cpu, shape);
    return std::make_unique<fft_filter>(cpu, shape);
}

} // namespace gr::gpudsp
