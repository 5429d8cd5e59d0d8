// SPDX-License-Identifier: GPL-3.0-or-later
// What only the benchmarks use.
#include <gnuradio/gpudsp/engine/inner_steps.h>

#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

py::tuple time_ffts(const dense_array<std::complex<float>>& x, std::size_t count)
{
    const auto transform = plan_cpu_fft({x.data(), x.data() + x.size()});
    const std::complex<float>* bins = transform();
    const auto seconds = time_each(count, [&](std::size_t) { transform(); });
    return py::make_tuple(seconds, py::array(x.size(), bins));
}

py::array_t<double> time_uploads(const std::string& backend, std::size_t bytes, std::size_t count)
{
    const auto gpu = device::open({backend}, "time_uploads");
    const auto from = gpu->allocate_host<char>(bytes);
    const auto to = gpu->allocate<char>(bytes);
    std::fill_n(from.data(), bytes, 1);
    return time_each(count, [&](std::size_t) {
        gpu->copy(to.data(), from.data(), bytes, stream_id::upload);
        gpu->synchronize();
    });
}

py::tuple time_umts_frames(const device_array& frame, double sample_rate, int threads,
                           std::size_t count)
{
    const auto backend = device::open({frame.backend(), threads}, "umts_search");
    backend->activate();
    const auto search = plan_umts_frame_search(*backend, sample_rate);
    const auto* samples = static_cast<const std::complex<float>*>(frame.data);
    umts_peaks peaks;
    const auto seconds = time_each(
        count, [&](std::size_t) { peaks = search(samples, frame.bytes() / sizeof(*samples)); });
    return py::make_tuple(seconds, peaks);
}

} // namespace

void bind_timers(py::module_& module)
{
    module.def("time_ffts", &time_ffts,
               "The seconds of each of many FFTs of x, and the last result.");
    module.def("time_uploads", &time_uploads,
               "The seconds of each of many uploads from pinned memory.");
    module.def("time_umts_frames", &time_umts_frames,
               "The seconds of each of many searches of a cf32 frame at one frequency, and each "
               "code's start in frames and squared score.");
    module.def("free_memory", [](const std::string& backend) {
        return device::open({backend}, "free_memory")->free_memory();
    });
}

} // namespace gr::gpudsp::bindings
