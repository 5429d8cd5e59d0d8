// SPDX-License-Identifier: GPL-3.0-or-later
// Reading samples, once Python has found where they lie.
#include <gnuradio/gpudsp/recording_source.h>

#include "blocks.h"

#include <atomic>
#include <shared_mutex>

namespace gr::gpudsp::bindings {

namespace {

/// A file's name need not be UTF-8, so messages cross in the file system's encoding.
py::object message_to_python(const std::string& message)
{
    return py::module_::import("os").attr("fsdecode")(py::bytes(message));
}

std::string message_from_python(const py::handle& message)
{
    return py::module_::import("os").attr("fsencode")(py::str(message)).cast<std::string>();
}

std::atomic<bool> python_exits{false};
std::shared_mutex calls_into_python; ///< Each holds it shared.

/// Python kills a thread that asks for its lock while it shuts down, which aborts the process. So
/// the calls under way end before that, and no more begin.
void end_calls_into_python()
{
    python_exits = true;
    const py::gil_scoped_release released;
    const std::lock_guard all_ended(calls_into_python);
}

/// Calls Python from a flowgraph's thread. An exception keeps its text, and whether it is a
/// ValueError, which says that the input is at fault.
template <class Call>
auto in_python(const Call& call)
{
    const std::shared_lock under_way(calls_into_python);
    if (python_exits)
        throw std::runtime_error("Python is exiting while the flowgraph runs");
    const py::gil_scoped_acquire gil;
    try {
        return call();
    } catch (const py::error_already_set& fault) {
        if (fault.matches(PyExc_ValueError))
            throw std::invalid_argument(message_from_python(fault.value()));
        throw std::runtime_error(message_from_python(fault.value()));
    }
}

py::object failure_of(const recording_source& source)
{
    try {
        if (const std::exception_ptr failure = source.failure())
            std::rethrow_exception(failure);
        return py::none();
    } catch (const std::invalid_argument& fault) {
        return py::handle(PyExc_ValueError)(message_to_python(fault.what()));
    } catch (const std::exception& fault) {
        return py::handle(PyExc_RuntimeError)(message_to_python(fault.what()));
    }
}

/// Start, first byte, rate, frequency, and the time's seconds and fraction.
using segment_fields =
    std::tuple<std::uint64_t, std::uint64_t, std::optional<double>, std::optional<double>,
               std::optional<std::pair<std::int64_t, double>>>;
using python_reader = std::function<std::optional<std::size_t>(std::uint64_t, py::memoryview)>;

packed_frames frames_of(const py::handle& given)
{
    const auto size = [&](const char* name) { return given.attr(name).cast<std::size_t>(); };
    packed_frames frames{{},
                         size("samples"),
                         size("bits"),
                         given.attr("levels").cast<std::vector<float>>(),
                         size("channels"),
                         size("channel")};
    const auto runs = given.attr("runs").cast<py::array_t<std::int64_t>>();
    frames.runs.reserve(runs.shape(0));
    for (py::ssize_t i = 0; i < runs.shape(0); ++i)
        frames.runs.push_back({static_cast<std::uint64_t>(runs.at(i, 0)),
                               static_cast<std::uint64_t>(runs.at(i, 1)), runs.at(i, 2)});
    return frames;
}

recording_layout layout_of(const py::handle& path, const py::handle& encoding, std::size_t channel,
                           std::optional<std::uint64_t> samples,
                           const std::vector<segment_fields>& segments, const python_reader& read,
                           bool mirrored, const py::object& frames)
{
    recording_layout layout;
    layout.path = message_from_python(path);
    layout.format = parse_sample_format(encoding.attr("format").cast<std::string>());
    const char kind = encoding.attr("kind").cast<char>();
    layout.encoding = {kind == 'f'   ? number_kind::floating_point
                       : kind == 'u' ? number_kind::unsigned_integer
                                     : number_kind::signed_integer,
                       encoding.attr("width").cast<std::size_t>(),
                       encoding.attr("big_endian").cast<bool>(),
                       encoding.attr("headroom").cast<int>()};
    layout.channels = encoding.attr("channels").cast<std::size_t>();
    layout.channel = channel;
    layout.samples = samples;
    layout.segments.clear();
    for (const auto& [start, first_byte, rate, frequency, time] : segments)
        layout.segments.push_back(
            {start, first_byte, rate, frequency,
             time ? std::optional(timestamp{time->first, time->second}) : std::nullopt});
    layout.mirrored = mirrored;
    if (!frames.is_none())
        layout.frames = frames_of(frames);
    if (read)
        layout.read = [read](std::uint64_t first_byte, char* into, std::size_t size) {
            return in_python([&] {
                return read(first_byte,
                            py::memoryview::from_memory(into, static_cast<py::ssize_t>(size)));
            });
        };
    return layout;
}

void read_into(const recording_layout& layout, std::uint64_t first, py::array out)
{
    const std::size_t item = item_size(layout.format), count = out.nbytes() / item;
    char* to = static_cast<char*>(out.mutable_data());
    const auto reader = recording_reader::open(layout);
    for (std::size_t done = 0; done < count;)
        done += reader->read(first + done, count - done, to + done * item).value_or(count);
}

recording_source::sptr make_source(const recording_layout& layout, std::uint64_t start,
                                   std::optional<std::uint64_t> count, bool repeat, int threads,
                                   const std::function<bool(double)>& check)
{
    playback_options options{start, count, repeat, threads, nullptr};
    if (check)
        options.check = [check](double seconds) {
            return in_python([&] { return check(seconds); });
        };
    return recording_source::make(layout, options);
}

} // namespace

void bind_recordings(py::module_& module)
{
    py::module_::import("atexit").attr("register")(py::cpp_function(&end_calls_into_python));

    py::class_<recording_layout>(module, "RecordingLayout")
        .def(py::init(&layout_of), "path"_a, "encoding"_a, "channel"_a, "samples"_a, "segments"_a,
             "read"_a, "mirrored"_a, "frames"_a)
        .def("read_into", &read_into, "first"_a, "out"_a, "Fills a contiguous array from a file.");

    py::class_<recording_source, gr::sync_block, gr::block, gr::basic_block,
               recording_source::sptr>(module, "recording_source")
        .def(py::init(&make_source), "layout"_a, "start"_a, "count"_a, "repeat"_a, "threads"_a,
             "check"_a)
        .def(
            "error", [](const recording_source& self) { return message_to_python(self.error()); },
            "Why the block ended its flowgraph, or an empty string.")
        .def_property_readonly("failure", &failure_of, "The same as an exception, or None.")
        .def(
            "end_after",
            [](recording_source& self, integer count) {
                self.end_after(whole_number("end_after", "count", count.given, 0));
            },
            "count"_a = 0,
            "Ends the stream once `count` samples were sent, so that the blocks after it drain.");
}

} // namespace gr::gpudsp::bindings
