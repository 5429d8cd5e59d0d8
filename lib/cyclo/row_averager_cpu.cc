// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_device.h"
#include "cyclo/row_averager.h"

namespace gr::gpudsp {

namespace {

constexpr int values_per_task = 4096;

class averager_on_cpu final : public row_averager
{
public:
    explicit averager_on_cpu(cpu_device& cpu) : d_pool(cpu.pool()) {}

    void run(const averaging_step& step) override
    {
        d_pool.for_each(ceil_div(step.size, values_per_task), [&](std::size_t task, std::size_t) {
            const int first = static_cast<int>(task) * values_per_task;
            const int end = std::min(first + values_per_task, step.size);
            for (int group = 0; group < step.groups(); ++group)
                for (int value = first; value < end; ++value)
                    step.add(group, value);
        });
    }

private:
    thread_pool& d_pool;
};

} // namespace

std::unique_ptr<row_averager> row_averager::make(cpu_device& cpu)
{
    return std::make_unique<averager_on_cpu>(cpu);
}

} // namespace gr::gpudsp
