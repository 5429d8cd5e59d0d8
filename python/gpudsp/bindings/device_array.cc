// SPDX-License-Identifier: GPL-3.0-or-later
#include "device_array.h"

#include "core/arguments.h"

#include <map>

namespace gr::gpudsp::bindings {

namespace {

using dlpack::legacy_loan;
using dlpack::loan;

std::vector<std::int64_t> row_major_strides(const std::vector<std::int64_t>& shape)
{
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t axis = shape.size(); axis > 1; --axis)
        strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
    return strides;
}

device_array described_by(const dlpack::tensor& lent, std::shared_ptr<void> owner)
{
    device_array array{std::move(owner),
                       static_cast<char*>(lent.data) + lent.byte_offset,
                       lent.where,
                       lent.type,
                       {lent.shape, lent.shape + lent.axes},
                       {}};
    if (lent.strides == nullptr || array.bytes() == 0)
        return array;
    const std::vector<std::int64_t> dense = row_major_strides(array.shape);
    for (std::size_t axis = 0; axis < dense.size(); ++axis)
        if (array.shape[axis] > 1 && lent.strides[axis] != dense[axis])
            array.strides.assign(lent.strides, lent.strides + lent.axes);
    return array;
}

template <class Loan>
device_array take(const py::object& capsule)
{
    auto* lent = static_cast<Loan*>(PyCapsule_GetPointer(capsule.ptr(), Loan::offered));
    if (lent == nullptr)
        throw py::error_already_set();
    if constexpr (std::is_same_v<Loan, loan>)
        if (lent->major != 1)
            throw py::buffer_error(text("gpudsp: DLPack is version ", lent->major, ", not 1"));
    PyCapsule_SetName(capsule.ptr(), Loan::taken);
    return described_by(lent->array, std::shared_ptr<Loan>(lent, [](Loan* owed) {
                            if (owed->deleter != nullptr)
                                owed->deleter(owed);
                        }));
}

/// The producer makes `stream` wait for the work that it has queued on its current one.
py::object ask_for_loan(const py::handle& producer, const py::object& stream)
{
    const py::object lend = producer.attr("__dlpack__");
    try {
        return lend("stream"_a = stream, "max_version"_a = py::make_tuple(1, 0));
    } catch (const py::error_already_set& refusal) {
        if (!refusal.matches(PyExc_TypeError))
            throw;
    }
    return lend("stream"_a = stream);
}

template <class Loan>
py::object offer(const device_array& array)
{
    struct record {
        Loan lent;
        device_array kept;
    };
    auto* made = new record{{}, array};
    device_array& kept = made->kept;
    if (kept.strides.empty())
        kept.strides = row_major_strides(kept.shape);
    made->lent.array = {kept.data, kept.where,        static_cast<std::int32_t>(kept.shape.size()),
                        kept.type, kept.shape.data(), kept.strides.data(),
                        0};
    made->lent.context = made;
    made->lent.deleter = [](Loan* lent) { delete static_cast<record*>(lent->context); };
    return py::reinterpret_steal<py::object>(
        PyCapsule_New(&made->lent, Loan::offered, [](PyObject* capsule) {
            if (PyCapsule_IsValid(capsule, Loan::offered) == 0)
                return;
            auto* untaken = static_cast<Loan*>(PyCapsule_GetPointer(capsule, Loan::offered));
            untaken->deleter(untaken);
        }));
}

py::tuple location_of(const device_array& array)
{
    return py::make_tuple(array.where.kind, array.where.index);
}

/// The array is complete, so the consumer's stream has nothing to wait for.
py::object lend(const device_array& array, const py::object& /*stream*/,
                const py::object& max_version, const py::object& dl_device, const py::object& copy)
{
    if (py::bool_(copy) || !(dl_device.is_none() || location_of(array).equal(dl_device)))
        throw py::buffer_error("gpudsp: a DeviceArray is lent where it lies, not copied");
    const bool versioned = !max_version.is_none() && max_version[py::int_(0)].cast<int>() >= 1;
    return versioned ? offer<loan>(array) : offer<legacy_loan>(array);
}

device_array copy_to(const device_array& from, const std::string& backend)
{
    const py::gil_scoped_release released;
    device_array to = device_array::allocate(memory_of(backend), from.shape, from.type);
    device& mover = memory_of(from.on_gpu() ? from.backend() : backend);
    mover.copy(to.data, from.data, from.bytes(), stream_id::upload);
    mover.synchronize();
    return to;
}

device_array as_complex(device_array array)
{
    array.require_contiguous();
    if (array.type_name() != "float32" || array.shape.empty() || array.shape.back() % 2 != 0)
        throw py::value_error("gpudsp: only pairs of float32 can be read as complex");
    array.type = {dlpack::complex, 64, 1};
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
                                    dlpack::element type)
{
    device_array array;
    array.type = type;
    array.shape = std::move(shape);
    if (memory.is_gpu())
        array.where = {dlpack::cuda, std::stoi(memory.name().substr(memory.name().find(':') + 1))};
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
    device_array announced;
    announced.where = {place[0].cast<std::int32_t>(), place[1].cast<std::int32_t>()};
    device& memory = memory_of(announced.backend());
    const py::object capsule =
        ask_for_loan(producer, memory.is_gpu() ? py::int_(memory.stream_handle(stream_id::upload))
                                               : py::object(py::none()));
    device_array array = PyCapsule_IsValid(capsule.ptr(), loan::offered) != 0
                             ? take<loan>(capsule)
                             : take<legacy_loan>(capsule);
    const py::gil_scoped_release released;
    memory.synchronize();
    return array;
}

device_array device_array::over(const py::array& array)
{
    static const std::map<char, dlpack::type_code> codes = {{'i', dlpack::signed_integer},
                                                            {'u', dlpack::unsigned_integer},
                                                            {'f', dlpack::floating},
                                                            {'c', dlpack::complex}};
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

std::string device_array::backend() const
{
    if (on_gpu())
        return text("cuda:", where.index);
    if (where.kind == dlpack::cpu || where.kind == dlpack::cuda_pinned)
        return "cpu";
    throw py::value_error(text("gpudsp: the array is on a device of DLPack type ", where.kind,
                               ", but must be on the host or a CUDA GPU"));
}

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
        .def("__dlpack__", &lend, py::kw_only(), "stream"_a = py::none(),
             "max_version"_a = py::none(), "dl_device"_a = py::none(), "copy"_a = py::none());
}

} // namespace gr::gpudsp::bindings
