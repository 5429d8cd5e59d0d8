// SPDX-License-Identifier: GPL-3.0-or-later
// OFDM and small matrices on whole arrays. Python has made these dense, and checked their shapes.
#include "baseband/matrix_kernels.h"
#include "baseband/ofdm_kernels.h"
#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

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
        device_array array = py::isinstance<py::array>(given)
                                 ? device_array::over(given.cast<py::array>())
                                 : device_array::borrow(given);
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
        : array_job(options), d_layout(valid), d_item(item_size(valid.format)),
          d_kernels(make_for_backend<ofdm_kernels>(
              backend(), valid, subframes_in_batch(valid, backend()) * valid.subframe_symbols()))
    {
    }

    int subcarriers() const { return d_layout.subcarriers; }

    device_array demodulate(const py::object& given) const
    {
        const device_array x = input(given);
        const std::size_t bytes = x.bytes() / d_layout.antennas;
        const std::size_t symbols = d_layout.symbols_in(bytes / d_item);
        device_array grid =
            output({d_layout.antennas, static_cast<std::int64_t>(symbols), subcarriers()});
        complete([&] {
            d_kernels->demodulate(
                rows_of(static_cast<const char*>(x.data), d_layout.antennas, bytes),
                rows_of(numbers_of(grid), d_layout.antennas, symbols * subcarriers()), symbols);
        });
        return grid;
    }

    device_array modulate(const py::object& given) const
    {
        const device_array grid = input(given);
        const std::size_t elements = grid.bytes() / sizeof(cfloat) / d_layout.antennas;
        const std::size_t symbols = elements / subcarriers();
        const std::size_t count = d_layout.samples_in(symbols);
        device_array x = output({d_layout.antennas, static_cast<std::int64_t>(count)});
        complete([&] {
            d_kernels->modulate(
                rows_of<const cfloat>(numbers_of(grid), d_layout.antennas, elements),
                rows_of(numbers_of(x), d_layout.antennas, count), symbols);
        });
        return x;
    }

private:
    ofdm_layout d_layout;
    std::size_t d_item;
    std::unique_ptr<ofdm_kernels> d_kernels;
};

class matrix_arrays : array_job
{
public:
    matrix_arrays(const std::string& name, int threads)
        : array_job({name, threads}), d_kernels(make_for_backend<matrix_kernels>(backend()))
    {
    }

    device_array multiply(const py::object& left, const py::object& right) const
    {
        const device_array a = input(left);
        const device_array b = input(right);
        std::vector<std::int64_t> shape = a.shape;
        shape.back() = b.shape.back();
        device_array out = output(shape);
        run(product_task{count_of(a), rows_in(a), columns_in(a), columns_in(b), numbers_of(a),
                         numbers_of(b), numbers_of(out)});
        return out;
    }

    device_array invert(const py::object& given) const
    {
        const device_array a = input(given);
        std::vector<std::int64_t> shape = a.shape;
        std::swap(shape.end()[-1], shape.end()[-2]);
        device_array out = output(shape);
        run(inverse_task{count_of(a), rows_in(a), columns_in(a), numbers_of(a), numbers_of(out)});
        return out;
    }

    std::pair<device_array, device_array> detect(const py::object& received,
                                                 const py::object& channel, double noise_variance,
                                                 const std::string& method) const
    {
        constexpr const char* owner = "mimo_detect";
        const device_array y = input(received);
        const device_array h = input(channel);
        const std::int64_t subframes = h.shape.size() == 4 ? h.shape[0] : 1;
        const auto narrowed = [](std::int64_t size) {
            return static_cast<int>(std::min<std::int64_t>(size, INT_MAX));
        };
        const mimo_config config{rows_in(h),           columns_in(h),
                                 noise_variance,       parse_mimo_method(method, owner),
                                 narrowed(y.shape[2]), narrowed(y.shape[1] / subframes)};
        validated(config, owner);
        std::vector<std::int64_t> shape = h.shape;
        shape.erase(shape.end() - 2);
        const device_array x = output({config.layers, y.shape[1], y.shape[2]});
        const device_array sinr = output(shape, {kDLFloat, 32, 1});
        const std::size_t elements = y.shape[1] * y.shape[2];
        run(detection_task{config, static_cast<std::size_t>(subframes),
                           rows_of<const cfloat>(numbers_of(y), config.antennas, elements),
                           numbers_of(h), rows_of(numbers_of(x), config.layers, elements),
                           static_cast<float*>(sinr.data)});
        return {x, sinr};
    }

private:
    static int rows_in(const device_array& a) { return static_cast<int>(a.shape.end()[-2]); }
    static int columns_in(const device_array& a) { return static_cast<int>(a.shape.back()); }
    static std::size_t count_of(const device_array& a)
    {
        return a.bytes() / sizeof(cfloat) / rows_in(a) / columns_in(a);
    }

    template <class Task>
    void run(const Task& task) const
    {
        complete([&] { d_kernels->run(task); });
    }

    std::unique_ptr<matrix_kernels> d_kernels;
};

} // namespace

void bind_baseband_arrays(py::module_& module)
{
    py::class_<ofdm_arrays>(module, "OfdmArrays")
        .def(py::init([](const std::string& owner, int fft_size, int antennas,
                         const std::string& prefix, std::optional<int> subcarriers,
                         const std::string& format, const std::string& backend, int threads) {
            const ofdm_config config{fft_size, antennas, parse_cyclic_prefix(prefix, owner),
                                     subcarriers.value_or(0), parse_sample_format(format)};
            return std::make_unique<ofdm_arrays>(validated(config, owner),
                                                 engine_options{backend, threads});
        }))
        .def("demodulate", &ofdm_arrays::demodulate)
        .def("modulate", &ofdm_arrays::modulate);
    py::class_<matrix_arrays>(module, "MatrixArrays")
        .def(py::init<const std::string&, int>())
        .def("multiply", &matrix_arrays::multiply)
        .def("invert", &matrix_arrays::invert)
        .def("detect", &matrix_arrays::detect);
}

} // namespace gr::gpudsp::bindings
