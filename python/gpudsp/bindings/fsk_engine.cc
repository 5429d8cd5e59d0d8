// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/detection.h>
#include <gnuradio/gpudsp/engine/search_cuts.h>
#include <gnuradio/gpudsp/engine/tracker.h>

#include "codes.h"
#include "core/device.h"
#include "engines.h"

namespace gr::gpudsp::bindings {

namespace {

/// The fused search, or a tracker, over whole arrays.
class fsk_search
{
public:
    explicit fsk_search(std::unique_ptr<peak_engine> engine)
        : d_engine(std::move(engine)), d_config(d_engine->indexed_config()),
          d_estimator(d_config.signal)
    {
    }

    py::list run(const py::args& inputs)
    {
        std::vector<code_peak> peaks;
        run_stream(*d_engine, view_of(*d_engine, inputs), [&](const peak_batch& batch) {
            peaks.insert(peaks.end(), batch.peaks.begin(), batch.peaks.end());
        });
        const sample_clock clock(d_config.signal.sample_rate);
        py::list detections;
        for (const code_peak& peak : peaks) {
            py::dict fields;
            visit_detection(date_peak(peak, d_config, clock), d_estimator,
                            [&](const char* name, const auto& value) { fields[name] = value; });
            detections.append(fields);
        }
        return detections;
    }

    double time(const py::args& inputs) { return time_stream(*d_engine, inputs); }

    py::tuple cuts() const
    {
        const search_cuts cuts = cuts_of_fsk_search(d_config);
        return py::make_tuple(cuts.step, cuts.after, cuts.before);
    }

private:
    std::unique_ptr<peak_engine> d_engine;
    const code_search_config& d_config;
    arrival_estimator d_estimator;
};

} // namespace

void bind_fsk_engine(py::module_& module)
{
    py::class_<fsk_search>(module, "FskSearch")
        .def(py::init([](const py::object& codes, double sample_rate, double bit_rate,
                         std::optional<double> deviation, const py::object& offset,
                         double false_alarm_rate, std::optional<double> threshold,
                         const std::string& format, const std::string& backend, int threads,
                         const std::string& modulation, std::optional<double> bt,
                         const std::string& refine, std::optional<double> max_offset) {
                 const code_search_config config =
                     receiver_arguments{
                         codes,     sample_rate, bit_rate,   deviation, offset, false_alarm_rate,
                         threshold, format,      modulation, bt,        refine, max_offset}
                         .checked("fsk_receiver");
                 const py::gil_scoped_release released;
                 return std::make_unique<fsk_search>(make_fsk_search(config, {backend, threads}));
             }),
             "codes"_a, "sample_rate"_a, "bit_rate"_a, "deviation"_a = py::none(), "offset"_a = 0.0,
             "false_alarm_rate"_a = 1e-4, "threshold"_a = py::none(), "format"_a = "cf32",
             "backend"_a = "auto", "threads"_a = 1, "modulation"_a = "fsk", "bt"_a = py::none(),
             "refine"_a = "plain", "max_offset"_a = py::none())
        .def_static(
            "tracking",
            [](const py::object& codes, double sample_rate, double bit_rate, double deviation,
               double period, const std::string& format, const std::string& backend, int threads) {
                tracker_config config;
                config.search.codes = to_codes(codes, "tag_tracker");
                config.search.signal = {sample_rate, bit_rate, deviation, 0,
                                        parse_sample_format(format)};
                config.period = period;
                config.source = tracker_source::file;
                return std::make_unique<fsk_search>(make_tag_tracker(config, {backend, threads}));
            },
            "codes"_a, "sample_rate"_a, "bit_rate"_a, "deviation"_a, "period"_a, "format"_a,
            "backend"_a, "threads"_a)
        .def("run", &fsk_search::run, "The detections in a whole stream, as dictionaries.")
        .def("cuts", &fsk_search::cuts, "The step between cuts, and the margins after and before.")
        .def("time", &fsk_search::time);

    module.def("free_memory", [](const std::string& backend) {
        return device::open({backend}, "free_memory")->free_memory();
    });

    module.def("cut_template", [](const py::array& x, double sample_rate, double bit_rate,
                                  std::optional<double> deviation, double offset,
                                  const std::string& format, const std::string& modulation,
                                  std::optional<double> bt) {
        const fsk_signal signal =
            signal_arguments{sample_rate, bit_rate, deviation, offset, format, modulation, bt}
                .checked("cut_template");
        const py::array dense = py::array::ensure(x, py::array::c_style);
        const named_code code = [&, data = dense.data(),
                                 bytes = static_cast<std::size_t>(dense.nbytes())] {
            const py::gil_scoped_release released;
            return cut_template("", signal, data, bytes / item_size(signal.format));
        }();
        return py::make_tuple(py::array(code.bits.size(), code.bits.data()),
                              py::array(code.waveform.size(), code.waveform.data()));
    });
}

} // namespace gr::gpudsp::bindings
