// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/features/features.h"
#include "classify/meter.h"
#include "classify/one_thread.h"

namespace gr::gpudsp::classify {

namespace {

/// Calls `use(work, signal)`, with memory that the thread keeps.
template <class Use>
void with_workspace(const candidate& found, buffer<char>& memory, const Use& use)
{
    const std::size_t count = samples_in(found.signal), bytes = workspace_bytes(count);
    if (memory.size() < bytes)
        memory = cpu_device(1).allocate<char>(next_power_of_two(bytes));
    workspace<one_thread> work({memory.data(), static_cast<int>(bytes)});
    const complex_view samples = work.make<kernel_complex>(static_cast<int>(count));
    copy_samples(found.signal, samples.data);
    use(work, view_of(found, samples.data));
}

class cpu_meter final : public meter
{
public:
    cpu_meter(cpu_device& cpu, const model& trained)
        : d_pool(cpu.pool()), d_model(trained.view_at(trained.numbers.data())),
          d_memory(d_pool.size())
    {
    }

    std::vector<measurement> measure(const std::vector<candidate>& found) override
    {
        std::vector<measurement> all(found.size());
        d_pool.for_each(found.size(), [&](std::size_t i, std::size_t worker) {
            with_workspace(found[i], d_memory[worker], [&](auto& work, const signal_view& signal) {
                classify::measure(work, signal, d_model, all[i]);
            });
        });
        return all;
    }

private:
    thread_pool& d_pool;
    model_view d_model;
    std::vector<buffer<char>> d_memory;
};

} // namespace

std::unique_ptr<meter> meter::make(cpu_device& cpu, const model& trained)
{
    return std::make_unique<cpu_meter>(cpu, trained);
}

std::pair<values, values> rate_guesses_of(const candidate& found)
{
    std::pair<values, values> rows;
    buffer<char> memory;
    with_workspace(found, memory, [&](auto& work, const signal_view& signal) {
        const auto [rates, features] = cycles(work, signal).guesses(work, cycles::detector_count);
        rows = {{rates.data, rates.data + rates.size},
                {features.data, features.data + features.size}};
    });
    return rows;
}

} // namespace gr::gpudsp::classify
