// SPDX-License-Identifier: GPL-3.0-or-later
#include "dsp/dc_logic.h"

namespace gr::gpudsp {

namespace {

struct lone_thread {
    static constexpr int size = 1;
    static int rank() { return 0; }
    static double sum(double value) { return value; }
    static double least(double value) { return value; }
};

class cpu_dc final : public dc_kernels
{
public:
    explicit cpu_dc(cpu_device& cpu) : d_pool(cpu.pool()) {}

    void measure(const dc_task& task) override
    {
        with_stored_type(task.input.format, [&](auto type) {
            share_out(task.wanted, [&](std::int64_t block) {
                task.blocks[block & task.mask] =
                    measure_block<lone_thread, decltype(type)>(task, block);
            });
        });
    }

    void estimate(const dc_task& task) override
    {
        share_out(task.wanted, [&](std::int64_t block) {
            task.offsets[block & task.mask] = dc_vote<lone_thread>(task, block).offset();
        });
    }

private:
    template <class Work>
    void share_out(const interval& blocks, const Work& work)
    {
        constexpr std::int64_t run = 8;
        d_pool.for_each(ceil_div(blocks.size(), run), [&](std::size_t index, std::size_t) {
            const std::int64_t first = blocks.begin + static_cast<std::int64_t>(index) * run;
            for (std::int64_t block = first; block < std::min(first + run, blocks.end); ++block)
                work(block);
        });
    }

    thread_pool& d_pool;
};

} // namespace

std::unique_ptr<dc_kernels> dc_kernels::make(cpu_device& cpu)
{
    return std::make_unique<cpu_dc>(cpu);
}

} // namespace gr::gpudsp
