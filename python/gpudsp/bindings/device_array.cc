// SPDX-License-Identifier: GPL-3.0-or-later
#include "device_array.h"

#include <gnuradio/gpudsp/engine/host_memory.h>
#include <gnuradio/gpudsp/engine/text.h>

#include <map>

// Debian 12 has DLPack 0.6. Read-only arrays need the versioned tensor of 1.0.
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    struct {
        std::uint32_t major, minor;
    } version;
    void* manager_ctx;
    void (*deleter)(DLManagedTensorVersioned*);
    std::uint64_t flags;
    DLTensor dl_tensor;
};
#endif

namespace gr::gpudsp::bindings {

namespace {

template <class Managed>
constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;

/// The consumer renames a capsule, and then owes one call of the tensor's deleter.
template <class Managed>
constexpr const char* capsule_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";
template <class Managed>
constexpr const char* used_name =
    is_versioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

/// Takes integers, since a producer may know of more devices than our DLDeviceType does.
std::string backend_of(int type, int index)
{
    if (type == kDLCUDA || type == kDLCUDAManaged)
        return text("cuda:", index);
    if (type == kDLCPU || type == kDLCUDAHost)
        return "cpu";
    throw py::value_error(text("gpudsp: the array is on a device of DLPack type ", type,
                               ", but must be on the host or a CUDA GPU"));
}

std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape)
{
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis > 1; --axis)
        strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
    return strides;
}

device_array described_by(const DLTensor& tensor, std::shared_ptr<void> owner)
{
    device_array array{
        std::move(owner), static_cast<char*>(tensor.data) + tensor.byte_offset, tensor.device,
        tensor.dtype,     {tensor.shape, tensor.shape + tensor.ndim},           {}};
    if (tensor.strides == nullptr || array.bytes() == 0)
        return array;
    const std::vector<std::int64_t> dense = row_major_strides(array.shape);
    for (std::size_t axis = 0; axis < dense.size(); ++axis)
        if (array.shape[axis] > 1 && tensor.strides[axis] != dense[axis])
            array.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
    return array;
}

template <class Managed>
device_array from_capsule(const py::object& capsule)
{
    auto* managed =
        static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>));
    if (managed == nullptr)
        throw py::error_already_set();
    if constexpr (is_versioned<Managed>)
        if (managed->version.major != 1)
            throw py::buffer_error(
                text("gpudsp: DLPack is version ", managed->version.major, ", not 1"));
    PyCapsule_SetName(capsule.ptr(), used_name<Managed>);
    return described_by(managed->dl_tensor, std::shared_ptr<Managed>(managed, [](Managed* self) {
                            if (self->deleter != nullptr)
                                self->deleter(self);
                        }));
}

/// The producer makes `stream` wait for the work that it has queued on its current one.
py::object request_capsule(const py::handle& producer, const py::object& stream)
{
    const py::object dlpack = producer.attr("__dlpack__");
    try {
        return dlpack("stream"_a = stream, "max_version"_a = py::make_tuple(1, 0));
    } catch (const py::error_already_set& refusal) {
        if (!refusal.matches(PyExc_TypeError))
            throw;
    }
    return dlpack("stream"_a = stream);
}

template <class Managed>
py::object to_capsule(const device_array& array)
{
    struct context {
        Managed managed;
        device_array kept;
    };
    auto* made = new context{{}, array};
    auto& [managed, kept] = *made;
    if (kept.strides.empty())
        kept.strides = row_major_strides(kept.shape);
    if constexpr (is_versioned<Managed>)
        managed.version = {1, 0};
    managed.dl_tensor = {kept.data, kept.where,        static_cast<int>(kept.shape.size()),
                         kept.type, kept.shape.data(), kept.strides.data(),
                         0};
    managed.manager_ctx = made;
    managed.deleter = [](Managed* self) { delete static_cast<context*>(self->manager_ctx); };
    return py::reinterpret_steal<py::object>(
        PyCapsule_New(&managed, capsule_name<Managed>, [](PyObject* capsule) {
            if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0)
                return;
            auto* unused =
                static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
            unused->deleter(unused);
        }));
}

py::tuple location_of(const device_array& array)
{
    return py::make_tuple(static_cast<int>(array.where.device_type), array.where.device_id);
}

/// The array is complete, so the consumer's stream has nothing to wait for.
py::object to_dlpack(const device_array& array, const py::object& /*stream*/,
                     const py::object& max_version, const py::object& dl_device,
                     const py::object& copy)
{
    if (py::bool_(copy) || !(dl_device.is_none() || location_of(array).equal(dl_device)))
        throw py::buffer_error("gpudsp: a DeviceArray is shared where it lies, not copied");
    const bool versioned = !max_version.is_none() && max_version[py::int_(0)].cast<int>() >= 1;
    return versioned ? to_capsule<DLManagedTensorVersioned>(array)
                     : to_capsule<DLManagedTensor>(array);
}

device_array copy_to(const device_array& from, const std::string& backend)
{
    const py::gil_scoped_release released;
    device_array to = device_array::allocate(memory_of(backend), from.shape, from.type);
    device& mover = memory_of(from.on_gpu() ? from.backend() : backend);
    if (from.on_gpu() && !to.on_gpu())
        prefault(to.data, to.bytes());
    mover.copy(to.data, from.data, from.bytes(), stream_id::upload);
    mover.synchronize();
    return to;
}

device_array as_complex(device_array array)
{
    array.require_contiguous();
    if (array.type_name() != "float32" || array.shape.empty() || array.shape.back() % 2 != 0)
        throw py::value_error("gpudsp: only pairs of float32 can be read as complex");
    array.type = {kDLComplex, 64, 1};
    array.shape.back() /= 2;
    return array;
}

device_array reshaped(device_array array, std::vector<std::int64_t> shape)
{
    array.require_contiguous();
    const std::size_t bytes = array.bytes();
    array.shape = std::move(shape);
    if (array.bytes() != bytes)
        throw py::value_error("gpudsp: a new shape must hold as many values as the old one");
    return array;
}

} // namespace

device& memory_of(const std::string& backend)
{
    // Streams of its own keep a thread from waiting for another's producer.
    thread_local std::map<std::string, std::unique_ptr<device>> opened;
    std::unique_ptr<device>& memory = opened[backend];
    if (!memory)
        memory = device::open({backend}, "DeviceArray");
    memory->activate();
    return *memory;
}

device_array device_array::allocate(device& memory, std::vector<std::int64_t> shape,
                                    DLDataType type)
{
    device_array array;
    array.type = type;
    array.shape = std::move(shape);
    if (memory.is_gpu())
        array.where = {kDLCUDA, std::stoi(memory.name().substr(memory.name().find(':') + 1))};
    // Libraries ask CUDA about the pointer even of an empty array.
    const buffer<char> room = memory.allocate<char>(std::max<std::size_t>(array.bytes(), 1));
    array.owner = std::make_shared<buffer<char>>(room);
    array.data = room.data();
    return array;
}

device_array device_array::borrow(const py::handle& producer)
{
    if (py::isinstance<device_array>(producer))
        return producer.cast<device_array>();
    if (!py::hasattr(producer, "__dlpack__"))
        throw py::type_error("gpudsp: the samples must be an array");
    const py::tuple place = producer.attr("__dlpack_device__")();
    device& memory = memory_of(backend_of(place[0].cast<int>(), place[1].cast<int>()));
    const py::object capsule = request_capsule(
        producer, memory.is_gpu() ? py::int_(memory.stream_handle(stream_id::upload))
                                  : py::object(py::none()));
    device_array array =
        PyCapsule_IsValid(capsule.ptr(), capsule_name<DLManagedTensorVersioned>) != 0
            ? from_capsule<DLManagedTensorVersioned>(capsule)
            : from_capsule<DLManagedTensor>(capsule);
    const py::gil_scoped_release released;
    memory.synchronize();
    return array;
}

device_array device_array::over(const py::array& array)
{
    static const std::map<char, std::uint8_t> codes = {
        {'i', kDLInt}, {'u', kDLUInt}, {'f', kDLFloat}, {'c', kDLComplex}};
    const auto code = codes.find(array.dtype().kind());
    if (code == codes.end() || array.itemsize() > 16)
        throw py::value_error("gpudsp: the samples must be numbers");
    if ((array.flags() & py::array::c_style) == 0)
        throw py::value_error("gpudsp: the samples must be contiguous");
    device_array view;
    view.data = const_cast<void*>(array.data());
    view.type = {code->second, static_cast<std::uint8_t>(8 * array.itemsize()), 1};
    view.shape.assign(array.shape(), array.shape() + array.ndim());
    return view;
}

std::string device_array::backend() const { return backend_of(where.device_type, where.device_id); }

std::string device_array::type_name() const
{
    constexpr std::array names = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
    if (type.code >= names.size() || type.lanes != 1)
        return text("DLPack type ", int{type.code}, " in ", type.lanes, " lanes");
    return text(names[type.code], int{type.bits});
}

std::size_t device_array::bytes() const
{
    std::size_t total = std::size_t{type.bits} * type.lanes / 8;
    for (const std::int64_t extent : shape)
        total *= extent;
    return total;
}

void device_array::require_contiguous() const
{
    if (!strides.empty())
        throw py::value_error("gpudsp: the samples must be contiguous");
}

py::array device_array::to_numpy() const
{
    require_contiguous();
    const device_array host = on_gpu() ? copy_to(*this, "cpu") : *this;
    return {py::dtype(type_name()), shape, host.data, py::cast(host)};
}

void bind_device_array(py::module_& module)
{
    py::class_<device_array>(module, "DeviceArray", "An array in a back end's memory.")
        .def(py::init([](const py::array& array, const std::string& backend) {
                 return copy_to(device_array::over(array), resolve_backend(backend));
             }),
             "array"_a, "backend"_a, "A copy of a NumPy array.")
        .def_static("borrow", &device_array::borrow, "Shares the memory of a DLPack producer.")
        .def_static(
            "empty",
            [](const std::vector<std::int64_t>& shape, const std::string& backend) {
                return device_array::allocate(memory_of(backend), shape, {kDLComplex, 64, 1});
            },
            "shape"_a, "backend"_a, "An uninitialised array of complex64.")
        .def_property_readonly("backend", &device_array::backend)
        .def_property_readonly("dtype", &device_array::type_name)
        .def_property_readonly("shape",
                               [](const device_array& a) { return py::tuple(py::cast(a.shape)); })
        .def_property_readonly("contiguous",
                               [](const device_array& a) { return a.strides.empty(); })
        .def_property_readonly(
            "address",
            [](const device_array& a) { return reinterpret_cast<std::uintptr_t>(a.data); })
        .def("as_complex", &as_complex, "The same memory, with each pair of floats as one number.")
        .def("reshape", &reshaped, "shape"_a, "The same memory, in another shape.")
        .def("to_numpy", &device_array::to_numpy)
        .def("__dlpack_device__", &location_of)
        .def("__dlpack__", &to_dlpack, py::kw_only(), "stream"_a = py::none(),
             "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none());
}

} // namespace gr::gpudsp::bindings
