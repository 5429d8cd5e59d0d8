// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/template_passes.h"

#include <algorithm>

namespace gr::gpudsp {

namespace {

class cpu_runner final : public pass_runner
{
public:
    explicit cpu_runner(cpu_device& cpu) : d_pool(cpu.pool()) {}

    void run(const any_pass& pass, int rows, int columns) override
    {
        std::visit([&](const auto& chosen) { share_out(chosen, rows, columns); }, pass);
    }

private:
    template <class Pass>
    void share_out(const Pass& pass, int rows, int columns)
    {
        constexpr int run = 8192;
        const auto runs = static_cast<std::size_t>(ceil_div(columns, run));
        d_pool.for_each(rows * runs, [&](std::size_t index, std::size_t) {
            // No store can change a local copy, so what a row shares is worked out once.
            const Pass own = pass;
            const auto row = static_cast<int>(index / runs);
            const int first = static_cast<int>(index % runs) * run;
            const int end = std::min(first + run, columns);
            for (int column = first; column < end; ++column)
                own(row, column);
        });
    }

    thread_pool& d_pool;
};

} // namespace

std::unique_ptr<pass_runner> pass_runner::make(cpu_device& cpu)
{
    return std::make_unique<cpu_runner>(cpu);
}

} // namespace gr::gpudsp
