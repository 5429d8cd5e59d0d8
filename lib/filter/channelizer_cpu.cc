// SPDX-License-Identifier: GPL-3.0-or-later
#include "filter/channelizer_kernels.h"

#include "core/cpu_fft.h"
#include "dsp/simd.h"
#include "dsp/stream_view.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

/// A worker decodes the samples of a tile of rows, and transforms them in groups that fit its
/// first cache.
class cpu_channelizer final : public channelizer_kernels
{
public:
    cpu_channelizer(cpu_device& cpu, const channelizer_plan& plan)
        : d_shape(plan.shape), d_kept(plan.kept), d_pool(cpu.pool()),
          d_group(std::max(512 / d_shape.size, 1)),
          d_tile(round_up(std::max(16384 / d_shape.size, d_shape.taps_per_channel), d_group)),
          d_fft(fft_kind::forward, d_shape.size, d_group)
    {
        const auto zeros = [&](std::size_t count) {
            return cpu.upload(std::vector<cfloat>(count + simd::padding));
        };
        d_taps = zeros(plan.taps.size());
        std::transform(plan.taps.begin(), plan.taps.end(), d_taps.data(),
                       [](float tap) { return cfloat(tap, tap); });
        const std::size_t size = d_shape.size;
        for (std::size_t worker = 0; worker < d_pool.size(); ++worker)
            d_scratch.push_back({zeros(d_shape.samples_for(d_tile)), zeros(size),
                                 zeros(d_group * size), zeros(d_group * size)});
    }

    void run(const channelizer_task& task) override
    {
        d_pool.for_each(ceil_div(task.rows, d_tile), [&](std::size_t tile, std::size_t worker) {
            const int first = static_cast<int>(tile) * d_tile;
            run_tile(task, first, std::min(first + d_tile, task.rows), d_scratch[worker]);
        });
    }

private:
    struct scratch {
        buffer<cfloat> samples, folded, points, bins;
    };

    void run_tile(const channelizer_task& task, int first, int end, const scratch& own) const
    {
        const std::ptrdiff_t size = d_shape.size, decimation = d_shape.decimation();
        stream_view{task.stored, d_shape.format, {task.zeros, d_shape.samples_for(task.rows)}}.read(
            {first * decimation, d_shape.samples_for(end)}, own.samples.data());
        for (int row = first, count = 0; row < end; row += count) {
            // A row's place in its group, and so its rounding, depends only on its number.
            const auto place = static_cast<int>((task.first_row + row) % d_group);
            count = std::min(d_group - place, end - row);
            for (int i = 0; i < count; ++i) {
                cfloat* folded = own.folded.data();
                simd::weigh_and_fold(own.samples.data() + (row + i - first) * decimation,
                                     d_taps.data(), d_shape.samples_for(1), folded, size);
                std::rotate_copy(folded, folded + size - task.rotation_of(row + i, d_shape),
                                 folded + size, own.points.data() + (place + i) * size);
            }
            d_fft.run(own.points.data(), own.bins.data());
            for (int i = 0; i < count; ++i)
                deliver(task, row + i, own.bins.data() + (place + i) * size);
        }
    }

    void deliver(const channelizer_task& task, std::ptrdiff_t row, const cfloat* bins) const
    {
        const auto* pairs = reinterpret_cast<const kernel_complex*>(bins);
        auto* out = static_cast<kernel_complex*>(task.out);
        if (!d_kept.empty()) {
            for (std::size_t i = 0; i < d_kept.size(); ++i)
                out[i * task.rows + row] = d_shape.channel_of(pairs, d_kept[i]);
        } else if (is_complex(d_shape.format)) {
            std::rotate_copy(pairs, pairs + d_shape.first_bin, pairs + d_shape.size,
                             out + row * d_shape.channels);
        } else {
            for (int channel = 0; channel < d_shape.channels; ++channel)
                out[row * d_shape.channels + channel] = d_shape.channel_of(pairs, channel);
        }
    }

    const channelizer_shape d_shape;
    std::vector<int> d_kept;
    thread_pool& d_pool;
    int d_group, d_tile;
    cpu_fft d_fft;
    buffer<cfloat> d_taps; ///< Each in both parts.
    std::vector<scratch> d_scratch;
};

} // namespace

std::unique_ptr<channelizer_kernels> channelizer_kernels::make(cpu_device& cpu,
                                                               const channelizer_plan& plan)
{
    return std::make_unique<cpu_channelizer>(cpu, plan);
}

} // namespace gr::gpudsp
