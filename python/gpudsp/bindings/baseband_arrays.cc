// SPDX-License-Identifier: GPL-3.0-or-later
// OFDM and small matrices on whole arrays. Python has made these dense, and checked their shapes.
#include <gnuradio/gpudsp/engine/baseband_arrays.h>

#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

using cfloat = std::complex<float>;

constexpr DLDataType complex64{kDLComplex, 64, 1};

cfloat* numbers_of(const device_array& array) { return static_cast<cfloat*>(array.data); }

/// A back end for kernels that take whole arrays.
class array_job
{
public:
    explicit array_job(const engine_options& options) : d_device(device::open(options, "gpudsp")) {}

    device& backend() const { return *d_device; }

    /// `given` in the back end's memory.
    device_array input(const py::object& given) const
    {
        device_array array = array_in(given);
        array.require_contiguous();
        if (array.on_gpu() || !d_device->is_gpu())
            return array;
        device_array uploaded = output(array.shape, array.type);
        d_device->copy(uploaded.data, array.data, array.bytes(), stream_id::compute);
        return uploaded;
    }

    device_array output(std::vector<std::int64_t> shape, DLDataType type = complex64) const
    {
        return device_array::allocate(memory_of(d_device->name()), std::move(shape), type);
    }

    template <class Work>
    void complete(Work work) const
    {
        const py::gil_scoped_release released;
        work();
        d_device->synchronize();
    }

private:
    std::unique_ptr<device> d_device;
};

class ofdm_arrays : array_job
{
public:
    ofdm_arrays(const ofdm_config& valid, const engine_options& options)
        : array_job(options), d_config(valid), d_transform(backend(), valid)
    {
    }

    device_array demodulate(const py::object& given) const
    {
        const device_array x = input(given);
        const std::size_t count = x.bytes() / d_config.antennas / item_size(d_config.format);
        const auto symbols = static_cast<std::int64_t>(d_transform.symbols_in(count));
        device_array grid = output({d_config.antennas, symbols, d_config.subcarriers});
        complete([&] { d_transform.demodulate(x.data, count, numbers_of(grid)); });
        return grid;
    }

    device_array modulate(const py::object& given) const
    {
        const device_array grid = input(given);
        const std::size_t symbols = grid.shape.end()[-2];
        const auto count = static_cast<std::int64_t>(d_transform.samples_in(symbols));
        device_array x = output({d_config.antennas, count});
        complete([&] { d_transform.modulate(numbers_of(grid), symbols, numbers_of(x)); });
        return x;
    }

private:
    ofdm_config d_config;
    ofdm_transform d_transform;
};

ofdm_arrays demodulator(const ofdm_config& config, const engine_options& options)
{
    return {validated(config, "ofdm_demodulate"), options};
}

ofdm_arrays modulator(const ofdm_config& config, const engine_options& options)
{
    return {validated(config, "ofdm_modulate"), options};
}

matrix_batch matrices_in(const device_array& a)
{
    const auto rows = static_cast<int>(a.shape.end()[-2]),
               columns = static_cast<int>(a.shape.back());
    return {numbers_of(a), a.bytes() / sizeof(cfloat) / rows / columns, rows, columns};
}

class matrix_arrays : array_job
{
public:
    explicit matrix_arrays(const engine_options& options)
        : array_job(options), d_matrices(backend())
    {
    }

    device_array multiply(const py::object& left, const py::object& right) const
    {
        const device_array a = input(left);
        const device_array b = input(right);
        std::vector<std::int64_t> shape = a.shape;
        shape.back() = b.shape.back();
        device_array out = output(shape);
        complete([&] { d_matrices.multiply(matrices_in(a), matrices_in(b), numbers_of(out)); });
        return out;
    }

    device_array invert(const py::object& given) const
    {
        const device_array a = input(given);
        std::vector<std::int64_t> shape = a.shape;
        std::swap(shape.end()[-1], shape.end()[-2]);
        device_array out = output(shape);
        complete([&] { d_matrices.invert(matrices_in(a), numbers_of(out)); });
        return out;
    }

    /// `settings` are the fields of a mimo_config, whose sizes are those of the arrays.
    std::pair<device_array, device_array>
    detect(const py::object& received, const py::object& channel, const py::kwargs& settings) const
    {
        arguments given("mimo_detect", settings);
        const mimo_config config = validated(given.as<mimo_config>(), given.owner());
        const device_array y = input(received);
        const device_array h = input(channel);
        std::vector<std::int64_t> shape = h.shape;
        shape.erase(shape.end() - 2);
        const device_array x = output({config.layers, y.shape[1], y.shape[2]});
        const device_array sinr = output(shape, {kDLFloat, 32, 1});
        complete([&] {
            d_matrices.detect(config, y.shape[1] / config.symbols, numbers_of(y), numbers_of(h),
                              numbers_of(x), static_cast<float*>(sinr.data));
        });
        return {x, sinr};
    }

private:
    small_matrices d_matrices;
};

matrix_arrays matrices(const engine_options& options) { return matrix_arrays(options); }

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

std::unique_ptr<guarded_front_end> front_end(const front_end_config& config,
                                             const engine_options& options)
{
    auto made = std::make_unique<guarded_front_end>();
    made->engine = lte_front_end::make(config, options);
    return made;
}

} // namespace

void bind_baseband_arrays(py::module_& module)
{
    py::class_<ofdm_arrays>(module, "OfdmArrays")
        .def("demodulate", &ofdm_arrays::demodulate)
        .def("modulate", &ofdm_arrays::modulate);
    define_factory(module, "ofdm_demodulator", "ofdm_demodulate", demodulator,
                   {"", "fft_size prefix subcarriers backend"});
    define_factory(module, "ofdm_modulator", "ofdm_modulate", modulator,
                   {"", "fft_size prefix backend"});

    py::class_<matrix_arrays>(module, "MatrixArrays")
        .def("multiply", &matrix_arrays::multiply)
        .def("invert", &matrix_arrays::invert)
        .def("detect", &matrix_arrays::detect);
    define_factory(module, "matrices", "gpudsp", matrices, {"", "backend"});

    py::class_<guarded_front_end>(module, "FrontEnd")
        .def("views", &views_of)
        .def("process", &guarded_front_end::process, py::call_guard<py::gil_scoped_release>())
        .def("time", [](guarded_front_end& self, std::size_t count) {
            return time_each(
                count, [&](std::size_t i) { self.process(i % self.engine->config().buffers); });
        });
    define_factory(module, "front_end", "lte_front_end", front_end,
                   {"fft_size antennas layers noise_variance",
                    "method prefix subcarriers buffers format backend"});
}

} // namespace gr::gpudsp::bindings
