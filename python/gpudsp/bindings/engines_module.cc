// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"

#include "core/arguments.h"
#include "core/gpu.h"

namespace gr::gpudsp::bindings {

namespace {

/// Gathers one output of a row engine in a single array.
class plane_collector
{
public:
    plane_collector(std::string backend, std::size_t row_size)
        : d_backend(std::move(backend)), d_row_size(static_cast<std::int64_t>(row_size))
    {
    }

    /// Queues the copy on `mover`. `expected` is a guess at the final number of rows.
    void append(device& mover, const float* rows, std::size_t count, std::size_t expected)
    {
        if (d_rows + count > d_capacity)
            grow(mover, std::max({d_rows + count, expected, 2 * d_capacity}));
        mover.copy(static_cast<char*>(d_array.data) + bytes(d_rows), rows, bytes(count),
                   stream_id::download);
        d_rows += count;
    }

    device_array finish()
    {
        if (d_capacity == 0)
            return room_for(0);
        d_array.shape[0] = static_cast<std::int64_t>(d_rows);
        return d_array;
    }

private:
    std::size_t bytes(std::size_t rows) const { return rows * d_row_size * sizeof(float); }

    device_array room_for(std::size_t rows) const
    {
        return device_array::allocate(memory_of(d_backend),
                                      {static_cast<std::int64_t>(rows), d_row_size});
    }

    void grow(device& mover, std::size_t capacity)
    {
        device_array larger = room_for(capacity);
        mover.copy(larger.data, d_array.data, bytes(d_rows), stream_id::download);
        mover.synchronize();
        d_array = std::move(larger);
        d_capacity = capacity;
    }

    std::string d_backend;
    std::int64_t d_row_size;
    device_array d_array;
    std::size_t d_rows = 0, d_capacity = 0;
};

/// The [rows, size] array of each output, in the memory of `destination`.
std::vector<device_array> collect_rows(row_engine& job, const py::args& inputs,
                                       const std::string& destination)
{
    const held_samples input = view_of(job, inputs);
    device& mover = memory_of(job.info().backend);
    std::vector<plane_collector> planes;
    for (const std::size_t size : job.row_sizes())
        planes.emplace_back(destination, size);
    run_stream(job, input, [&](const row_batch& batch) {
        const std::size_t expected = batch.stride > 0 ? input.count / batch.stride : 0;
        for (std::size_t i = 0; i < planes.size(); ++i)
            planes[i].append(mover, batch.planes[i], batch.rows, expected);
        mover.synchronize();
    });
    std::vector<device_array> arrays;
    arrays.reserve(planes.size());
    for (plane_collector& plane : planes)
        arrays.push_back(plane.finish());
    return arrays;
}

py::list run_rows(row_engine& job, const py::args& inputs)
{
    py::list arrays;
    for (const device_array& plane : collect_rows(job, inputs, "cpu"))
        arrays.append(plane.to_numpy());
    return arrays;
}

std::vector<device_array> run_resident(row_engine& job, const py::args& inputs)
{
    return collect_rows(job, inputs, job.info().backend);
}

void require_readable(const device_array& array, const engine_info& info)
{
    array.require_contiguous();
    if (array.bytes() % info.item_size != 0)
        throw py::value_error(
            text("gpudsp: the array ends within a sample of ", info.item_size, " bytes"));
    if (!array.on_gpu())
        return;
    if (array.backend() != info.backend)
        throw py::value_error(text("gpudsp: the samples are on ", array.backend(),
                                   ", but the backend is ", info.backend));
    if (reinterpret_cast<std::uintptr_t>(array.data) % info.item_size != 0)
        throw py::value_error(
            text("gpudsp: samples on a GPU must be aligned to ", info.item_size, " bytes"));
}

py::list list_backends()
{
    py::list found;
    for (const backend_info& backend : available_backends())
        found.append(py::dict("backend"_a = backend.name, "description"_a = backend.description,
                              "memory"_a = backend.memory_bytes));
    return found;
}

} // namespace

held_samples view_of(const stream_engine& job, const py::args& inputs)
{
    const engine_info& info = job.info();
    if (inputs.size() != info.inputs)
        throw py::value_error(text("gpudsp: the engine reads ", info.inputs, " arrays"));
    held_samples view;
    for (std::size_t i = 0; i < info.inputs; ++i) {
        const device_array& array = view.arrays.emplace_back(
            py::isinstance<py::array>(inputs[i]) ? device_array::over(inputs[i].cast<py::array>())
                                                 : device_array::borrow(inputs[i]));
        require_readable(array, info);
        const std::size_t count = array.bytes() / info.item_size;
        const memory_space space = array.on_gpu() ? memory_space::device : memory_space::host;
        if (i > 0 && (count != view.count || space != view.space))
            throw py::value_error("gpudsp: the inputs must be equally long and in the same memory");
        view.data[i] = array.data;
        view.count = count;
        view.space = space;
    }
    return view;
}

PYBIND11_MODULE(_engines, module)
{
    module.doc() = "The engines of gr-gpudsp, without GNU Radio.";
    module.attr("version") = GPUDSP_VERSION;
    module.def("backends", &list_backends,
               "The CPU and every usable GPU, as dictionaries: backend, description, memory.");
    module.def("cuda_unavailable_reason", &cuda_unavailable_reason,
               "Why no GPU can be used, or an empty string if one can.");
    module.def("resolve_backend", &resolve_backend, "backend"_a = "auto",
               "The back end that a request gets: cpu or cuda:N.");
    module.def(
        "window_taps",
        [](const py::object& window, std::size_t size) {
            argument_check("gpudsp").within("size", size, 1, 1 << 30);
            return to_window(window).taps(size, "gpudsp");
        },
        "window"_a, "size"_a, "The taps of a named window.");
    module.def("select_gpu", &gpu::select, "index"_a,
               "Makes a GPU the thread's current one, and returns the one that was.");

    bind_device_array(module);
    py::class_<row_engine>(module, "RowEngine")
        .def("run", &run_rows, "The [rows, size] array of each output, for a whole stream.")
        .def("run_resident", &run_resident, "As run, but DeviceArrays in the back end's memory.")
        .def("time",
             [](row_engine& job, const py::args& inputs) { return time_stream(job, inputs); });

    bind_cell_engine(module);
    bind_baseband_arrays(module);
    bind_low_latency(module);
    bind_classifier_engine(module);
    bind_cyclo_engine(module);
    bind_filter_engine(module);
    bind_fsk_engine(module);
    bind_cycle_engine(module);
    bind_link_timer(module);
    bind_locator_engine(module);
    bind_spectrum_engine(module);
    bind_spectrum_measurements(module);
    bind_template_engine(module);
}

} // namespace gr::gpudsp::bindings
