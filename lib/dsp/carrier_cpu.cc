// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/carrier_logic.h"

#include "core/cpu_fft.h"

#include <array>

namespace gr::gpudsp {

namespace {

constexpr int size = carrier_plan::size;

cfloat* as_cfloat(kernel_complex* values) { return reinterpret_cast<cfloat*>(values); }

class cpu_carriers final : public carrier_kernels
{
public:
    explicit cpu_carriers(cpu_device& cpu)
        : d_pool(cpu.pool()), d_fft(fft_kind::forward, size),
          d_scratch(cpu.allocate<kernel_complex>(d_pool.size() * 2 * size))
    {
    }

    void survey(const carrier_task& task, band_set* seen, std::int64_t mask) override
    {
        d_pool.for_each(task.frames.size(), [&](std::size_t index, std::size_t worker) {
            const std::int64_t own = task.frames.begin + static_cast<std::int64_t>(index);
            frame measured = frame_of(worker);
            seen[own & mask] =
                measure(task, task.survey_origin(own), task.plan.spared_bin, measured);
        });
    }

    void isolate(const carrier_task& task) override
    {
        d_busy.clear();
        std::fill_n(task.found, task.frames.size(), 0);
        for (std::int64_t own = task.frames.begin; own < task.frames.end; ++own)
            if (task.carriers_in(own) != 0)
                d_busy.push_back(own);
        d_pool.for_each(d_busy.size(), [&](std::size_t index, std::size_t worker) {
            isolate_frame(task, d_busy[index], worker);
        });
    }

    void subtract(const carrier_task& task, const interval& wanted, cfloat* out) override
    {
        constexpr std::int64_t run = 1 << 15;
        const std::int64_t origin = task.first_cell() * task.plan.cell;
        const std::int64_t chunk = std::int64_t{task.plan.chunk} * task.plan.cell;
        d_pool.for_each(ceil_div(wanted.size(), run), [&](std::size_t index, std::size_t) {
            const std::int64_t begin = wanted.begin + static_cast<std::int64_t>(index) * run;
            const interval part = wanted.within({begin, begin + run});
            task.input.read(part, out + (begin - wanted.begin), task.dc);
            for (std::int64_t i = (begin - origin) / chunk; origin + i * chunk < part.end; ++i) {
                const interval own = part.within({origin + i * chunk, origin + (i + 1) * chunk})
                                         .within(task.input.held);
                for (std::int64_t at = own.begin; task.taken[i] != 0 && at < own.end; ++at) {
                    const kernel_complex carrier = task.subtracted_at(at);
                    out[at - wanted.begin] -= cfloat(carrier.x, carrier.y);
                }
            }
        });
    }

private:
    struct frame {
        kernel_complex *points, *bins;
        std::array<float, size> levels;
        std::array<float, carrier_plan::bands> floors;

        line_spectrum spectrum() { return {levels.data(), floors.data()}; }
    };

    frame frame_of(std::size_t worker) const
    {
        kernel_complex* points = d_scratch.data() + worker * 2 * size;
        return {points, points + size, {}, {}};
    }

    /// Returns the bands that hold a line.
    band_set measure(const carrier_task& task, std::int64_t origin, int spared_bin,
                     frame& own) const
    {
        with_stored_type(task.input.format, [&](auto type) {
            for (int i = 0; i < size; ++i)
                own.points[i] = task.point<decltype(type)>(origin, i);
        });
        d_fft.run(as_cfloat(own.points), as_cfloat(own.bins));
        std::transform(own.bins, own.bins + size, own.levels.begin(),
                       [](kernel_complex bin) { return level_of(bin); });
        band_set bands = 0;
        for (int band = 0; band < carrier_plan::bands; ++band)
            bands |= band_set{own.spectrum().measure(task.plan, band, spared_bin)} << band;
        return bands;
    }

    void isolate_frame(const carrier_task& task, std::int64_t index, std::size_t worker) const
    {
        frame own = frame_of(worker);
        const band_set bands =
            widened(measure(task, task.frame_origin(index), -1, own) & task.carriers_in(index));
        if (bands == 0)
            return;
        // With the bins in reverse order, a forward transform is an inverse one.
        for (int bin = 0; bin < size; ++bin)
            own.points[(size - bin) % size] =
                scaled(own.bins[bin], own.spectrum().gain(task.plan, bands, bin));
        const std::int64_t row = index - task.frames.begin;
        d_fft.run(as_cfloat(own.points), as_cfloat(task.lines + row * size));
        task.found[row] = 1;
    }

    thread_pool& d_pool;
    cpu_fft d_fft;
    buffer<kernel_complex> d_scratch;
    std::vector<std::int64_t> d_busy; ///< Frames that may hold a carrier.
};

} // namespace

std::unique_ptr<carrier_kernels> carrier_kernels::make(cpu_device& cpu)
{
    return std::make_unique<cpu_carriers>(cpu);
}

} // namespace gr::gpudsp
