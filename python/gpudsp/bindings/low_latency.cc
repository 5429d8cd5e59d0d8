// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/low_latency.h>

#include "core/cpu_device.h"
#include "core/cpu_fft.h"
#include "engines.h"

#include <algorithm>

namespace gr::gpudsp::bindings {

namespace {

/// The seconds that each of `count` calls of work(its number) takes, one clock reading included.
template <class Work>
py::array_t<double> time_each(std::size_t count, Work work)
{
    py::array_t<double> seconds(static_cast<py::ssize_t>(count));
    double* times = seconds.mutable_data();
    std::fill_n(times, count, 0); // No page fault is timed.
    {
        const py::gil_scoped_release released;
        for (std::size_t i = 0; i < count; ++i) {
            const auto began = std::chrono::steady_clock::now();
            work(i);
            times[i] =
                std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
        }
    }
    return seconds;
}

py::tuple time_ffts(const py::array_t<cfloat, py::array::c_style>& x, std::size_t count)
{
    cpu_device host(1);
    const auto in = host.upload(std::vector<cfloat>(x.data(), x.data() + x.size()));
    const auto out = host.allocate<cfloat>(in.size());
    const cpu_fft fft(fft_kind::forward, in.size());
    fft.run(in.data(), out.data());
    const auto seconds = time_each(count, [&](std::size_t) { fft.run(in.data(), out.data()); });
    return py::make_tuple(seconds, py::array_t<cfloat>(x.size(), out.data()));
}

/// A front end that Python threads may share.
struct guarded_front_end {
    std::unique_ptr<lte_front_end> engine;
    std::mutex mutex;

    void process(std::size_t index)
    {
        const std::lock_guard lock(mutex);
        engine->process(index);
    }
};

/// Arrays over one buffer's memory, which keep `owner` alive. The samples are bytes.
py::tuple views_of(const py::object& owner, std::size_t index)
{
    const lte_front_end& engine = *owner.cast<guarded_front_end&>().engine;
    const subframe_buffer& own = engine.buffer(index);
    const ofdm_config& ofdm = engine.config().ofdm;
    const int layers = engine.config().layers;
    const int bytes = ofdm.subframe_samples() * static_cast<int>(item_size(ofdm.format));
    return py::make_tuple(
        py::array_t<std::uint8_t>({ofdm.antennas, bytes}, static_cast<std::uint8_t*>(own.samples),
                                  owner),
        py::array_t<cfloat>({ofdm.subcarriers, ofdm.antennas, layers}, own.channel, owner),
        py::array_t<cfloat>({layers, ofdm.subframe_symbols(), ofdm.subcarriers}, own.symbols,
                            owner),
        py::array_t<float>({ofdm.subcarriers, layers}, own.sinr, owner));
}

} // namespace

void bind_low_latency(py::module_& module)
{
    module.def("fft_providers", &fft_providers, "The libraries that can do the CPU's transforms.");
    module.def("set_fft_provider", &set_fft_provider);
    module.def("time_ffts", &time_ffts,
               "The seconds of each of many FFTs of x, and the last result.");

    py::class_<low_latency_scope>(module, "LowLatencyScope")
        .def(py::init<std::optional<int>>())
        .def_property_readonly("lock_problem", &low_latency_scope::lock_problem);

    py::class_<guarded_front_end>(module, "FrontEnd")
        .def(py::init([](int fft_size, int antennas, int layers, double noise_variance,
                         const std::string& method, const std::string& prefix,
                         std::optional<int> subcarriers, int buffers, const std::string& format,
                         const std::string& backend, int threads) {
            constexpr const char* owner = "lte_front_end";
            auto made = std::make_unique<guarded_front_end>();
            made->engine =
                lte_front_end::make({{fft_size, antennas, parse_cyclic_prefix(prefix, owner),
                                      subcarriers.value_or(0), parse_sample_format(format)},
                                     layers,
                                     noise_variance,
                                     parse_mimo_method(method, owner),
                                     buffers},
                                    {backend, threads});
            return made;
        }))
        .def("views", &views_of)
        .def("process", &guarded_front_end::process, py::call_guard<py::gil_scoped_release>())
        .def("time", [](guarded_front_end& self, std::size_t count) {
            return time_each(
                count, [&](std::size_t i) { self.process(i % self.engine->config().buffers); });
        });
}

} // namespace gr::gpudsp::bindings
