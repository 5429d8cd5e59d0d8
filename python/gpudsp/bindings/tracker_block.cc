// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/tag_tracker.h>

#include "search_blocks.h"

namespace gr::gpudsp::bindings {

namespace {

constexpr const char* owner = "tag_tracker";

const std::string tracker_doc =
    R"(Searches for tags that send at regular times, and follows those that it has heard.

Publishes fsk_receiver's dictionaries on `detections`, and on `status` one with sample,
time_seconds, time_fraction, searching, tracked, search_coverage, detections, misses, skipped and
timeouts. The counts are those since the previous status.

Args:)" +
    codes_doc + signal_doc + offset_doc + carriers_doc + criterion_doc + R"(
    period: Seconds from one packet of a tag to its next. None learns it among 1, 2, 4 and 8.
    periods: Maps names to periods, for tags that differ from `period`.
    margin: Seconds on either side of its prediction in which a packet is looked for.
    timeout: Seconds of silence after which a tag is searched for again.
    ring_seconds: How long samples can wait.
    status_interval: Seconds of the stream between statuses.
    source: radio never waits, and under load work is skipped; file waits, and nothing is skipped;
        auto takes a stream that gets ahead of the wall clock for a file.)" +
    common_arguments_doc;

py::dict tracked_by(const tag_tracker& tracker)
{
    const std::vector<tracked_tag> tags = [&] {
        const py::gil_scoped_release released;
        return tracker.tracked();
    }();
    py::dict by_name;
    for (const tracked_tag& tag : tags) {
        const py::object period = tag.period > 0 ? py::cast(tag.period) : py::none();
        by_name[py::str(tag.code)] = py::dict("period"_a = period, "drift"_a = tag.drift);
    }
    return by_name;
}

void add_tag(tag_tracker& tracker, const std::string& name, const py::object& bits,
             std::optional<double> period)
{
    named_code code = to_code(name, bits, owner);
    const py::gil_scoped_release released;
    tracker.add_tag(std::move(code), period.value_or(0));
}

} // namespace

void bind_tracker_block(py::module_& module)
{
    using period_map = std::map<std::string, double>;
    const tracker_config defaults;
    search_block_class<tag_tracker>(module, owner, tracker_doc)
        .def(py::init([](const py::object& codes, double sample_rate, double bit_rate,
                         std::optional<double> deviation, const py::object& offset,
                         double false_alarm_rate, std::optional<double> threshold,
                         const std::string& format, const std::string& backend, int threads,
                         double settling_time, const std::string& modulation,
                         std::optional<double> bt, const std::string& refine,
                         std::optional<double> max_offset, std::size_t longest_code,
                         std::optional<double> period, const std::optional<period_map>& periods,
                         double margin, double timeout, double ring_seconds, double status_interval,
                         const std::string& source) {
                 const receiver_arguments receiver{
                     codes,       sample_rate, bit_rate,   deviation, offset, false_alarm_rate,
                     threshold,   format,      modulation, bt,        refine, max_offset,
                     longest_code};
                 return tag_tracker::make(
                     {receiver.checked(owner), period.value_or(0), periods.value_or(period_map()),
                      margin, timeout, ring_seconds, status_interval, parse_tracker_source(source)},
                     {backend, threads, settling_time});
             }),
             "codes"_a, "sample_rate"_a, "bit_rate"_a, "deviation"_a = py::none(), "offset"_a = 0.0,
             "false_alarm_rate"_a = 1e-4, "threshold"_a = py::none(), "format"_a = "cf32",
             "backend"_a = "auto", py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0,
             "modulation"_a = "fsk", "bt"_a = py::none(), "refine"_a = "plain",
             "max_offset"_a = py::none(), "longest_code"_a = 0, "period"_a = py::none(),
             "periods"_a = py::none(), "margin"_a = defaults.margin, "timeout"_a = defaults.timeout,
             "ring_seconds"_a = defaults.ring_seconds,
             "status_interval"_a = defaults.status_interval, "source"_a = "auto")
        .def("add_code", add_tag, "name"_a, "bits"_a, "period"_a,
             "The same for a tag with a period of its own; None learns it.")
        .def("tracked", tracked_by,
             "Maps the names of the tags tracked at the last status to their period (s, or None "
             "while unknown) and drift (ppm).");
}

} // namespace gr::gpudsp::bindings
