// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/features/features.h"
#include "classify/meter.h"
#include "classify/whole_block.cuh"
#include "core/poll.h"

namespace gr::gpudsp::classify {

namespace {

constexpr std::size_t most_signals = 256, most_bytes = 512 * mebibyte;

struct signal_job {
    signal_view signal;
    view<char> memory;
};

/// A block takes one signal from its samples to its labels' odds. Its arrays lie in the L2 cache or
/// beyond, and one multiprocessor's link to that bounds it.
__global__ void __launch_bounds__(group_threads, 1)
    measure_signals(const signal_job* jobs, const model_view* model, measurement* results)
{
    workspace<whole_block> work(jobs[blockIdx.x].memory);
    measure(work, jobs[blockIdx.x].signal, *model, results[blockIdx.x]);
}

class cuda_meter final : public meter
{
public:
    cuda_meter(cuda_device& gpu, const model& trained)
        : d_gpu(gpu), d_numbers(gpu.upload(trained.numbers)),
          d_model(gpu.upload(std::vector{trained.view_at(d_numbers.data())})),
          d_memory(gpu.allocate<char>(
              std::clamp(gpu.free_memory() / 32, workspace_bytes(2 * most_isolated), most_bytes))),
          d_samples(gpu.allocate<kernel_complex>(d_memory.size() / workspace_bytes_a_sample)),
          d_host_samples(gpu.allocate_host<kernel_complex>(d_samples.size())),
          d_jobs(gpu.allocate<signal_job>(most_signals)),
          d_host_jobs(gpu.allocate_host<signal_job>(most_signals)),
          d_results(gpu.allocate<measurement>(most_signals)),
          d_host_results(gpu.allocate_host<measurement>(most_signals))
    {
    }

    std::vector<measurement> measure(const std::vector<candidate>& found) override
    {
        std::vector<measurement> all;
        d_gpu.activate();
        while (all.size() < found.size()) {
            const std::size_t count = upload(found, all.size());
            d_gpu.launch(measure_signals,
                         {static_cast<unsigned>(count), group_threads, sizeof(shared_room)},
                         d_jobs.data(), d_model.data(), d_results.data());
            d_gpu.copy(d_host_results.data(), d_results.data(), count * sizeof(measurement),
                       stream_id::compute);
            d_done->record(stream_id::compute);
            poll_until([&] { return d_done->completed(); });
            all.insert(all.end(), d_host_results.data(), d_host_results.data() + count);
        }
        return all;
    }

private:
    /// Returns how many candidates, from `first` on, had room.
    std::size_t upload(const std::vector<candidate>& found, std::size_t first)
    {
        std::size_t count = 0, samples = 0, bytes = 0;
        for (; first + count < found.size() && count < most_signals; ++count) {
            const candidate& next = found[first + count];
            const std::size_t size = samples_in(next.signal),
                              needed = round_up<std::size_t>(workspace_bytes(size), 128);
            if (bytes + needed > d_memory.size())
                break;
            copy_samples(next.signal, d_host_samples.data() + samples);
            d_host_jobs.data()[count] = {view_of(next, d_samples.data() + samples),
                                         {d_memory.data() + bytes, static_cast<int>(needed)}};
            samples += size;
            bytes += needed;
        }
        if (count == 0)
            throw std::logic_error("gpudsp: an isolated signal is too long to measure");
        d_gpu.copy(d_samples.data(), d_host_samples.data(), samples * sizeof(kernel_complex),
                   stream_id::compute);
        d_gpu.copy(d_jobs.data(), d_host_jobs.data(), count * sizeof(signal_job),
                   stream_id::compute);
        return count;
    }

    cuda_device& d_gpu;
    buffer<float> d_numbers;
    buffer<model_view> d_model;
    buffer<char> d_memory;
    buffer<kernel_complex> d_samples, d_host_samples;
    buffer<signal_job> d_jobs, d_host_jobs;
    buffer<measurement> d_results, d_host_results;
    std::unique_ptr<event> d_done = d_gpu.make_event();
};

} // namespace

std::unique_ptr<meter> meter::make(cuda_device& gpu, const model& trained)
{
    return std::make_unique<cuda_meter>(gpu, trained);
}

} // namespace gr::gpudsp::classify
