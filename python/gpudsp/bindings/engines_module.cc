// SPDX-License-Identifier: GPL-3.0-or-later
#include "engines.h"

#include "core/arguments.h"
#include "core/device.h"

namespace gr::gpudsp::bindings {

namespace {

/// Bytes in a back end's own memory.
struct device_array {
    std::unique_ptr<device> owner;
    buffer<char> bytes;
};

void require_contiguous(const py::array& array)
{
    if ((array.flags() & py::array::c_style) == 0)
        throw py::value_error("gpudsp: the samples must be contiguous");
}

device_array upload(const py::array& array, const std::string& backend)
{
    require_contiguous(array);
    device_array copied{device::open({backend}, "DeviceArray"), {}};
    copied.bytes = copied.owner->allocate<char>(array.nbytes());
    copied.owner->copy(copied.bytes.data(), array.data(), copied.bytes.size(), lane::upload);
    copied.owner->synchronize();
    return copied;
}

py::list run_rows(row_engine& job, const py::args& inputs)
{
    const std::vector<std::size_t> sizes = job.row_sizes();
    const auto memory = device::open({job.info().backend}, "run");
    std::vector<std::vector<float>> planes(sizes.size());
    run_stream(job, view_of(job, inputs), [&](const row_batch& batch) {
        for (std::size_t i = 0; i < sizes.size(); ++i) {
            const std::size_t floats = batch.rows * sizes[i];
            planes[i].resize(planes[i].size() + floats);
            memory->copy(&*(planes[i].end() - static_cast<std::ptrdiff_t>(floats)), batch.planes[i],
                         floats * sizeof(float), lane::download);
        }
        memory->synchronize();
    });
    py::list arrays;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        auto* kept = new std::vector<float>(std::move(planes[i]));
        const py::capsule owner(
            kept, [](void* owned) { delete static_cast<std::vector<float>*>(owned); });
        arrays.append(py::array_t<float>({kept->size() / sizes[i], sizes[i]}, kept->data(), owner));
    }
    return arrays;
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

samples view_of(const stream_engine& job, const py::args& inputs)
{
    const engine_info& info = job.info();
    if (inputs.size() != info.inputs)
        throw py::value_error(text("gpudsp: the engine reads ", info.inputs, " arrays"));
    samples view;
    for (std::size_t i = 0; i < info.inputs; ++i) {
        samples one;
        if (py::isinstance<device_array>(inputs[i])) {
            const auto& resident = inputs[i].cast<const device_array&>();
            one = {{resident.bytes.data()},
                   resident.bytes.size() / info.item_size,
                   resident.owner->is_gpu() ? memory_space::device : memory_space::host};
        } else if (py::isinstance<py::array>(inputs[i])) {
            const auto array = inputs[i].cast<py::array>();
            require_contiguous(array);
            one = {{array.data()}, array.nbytes() / info.item_size};
        } else {
            throw py::type_error("gpudsp: the samples must be an array");
        }
        if (i > 0 && (one.count != view.count || one.space != view.space))
            throw py::value_error("gpudsp: the inputs must be equally long and in the same memory");
        view.data[i] = one.data[0];
        view.count = one.count;
        view.space = one.space;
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

    py::class_<device_array>(module, "DeviceArray", "A copy of an array in a back end's memory.")
        .def(py::init(&upload), "array"_a, "backend"_a);

    py::class_<row_engine>(module, "RowEngine")
        .def("run", &run_rows, "The [rows, size] array of each output, for a whole stream.")
        .def("time",
             [](row_engine& job, const py::args& inputs) { return time_stream(job, inputs); });

    bind_cyclo_engine(module);
    bind_fsk_engine(module);
    bind_spectrum_engine(module);
}

} // namespace gr::gpudsp::bindings
