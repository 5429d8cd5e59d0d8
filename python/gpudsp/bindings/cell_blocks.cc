// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/gps_search.h>
#include <gnuradio/gpudsp/lte_search.h>
#include <gnuradio/gpudsp/umts_search.h>

#include "blocks.h"
#include "cells.h"

namespace gr::gpudsp::bindings {

namespace {

template <class Block>
void bind_search(py::module_& module, radio_system system, const std::string& summary)
{
    const std::string doc = summary + R"(

Publishes a dictionary on `found` for each, strongest first within a search. Every system has the
keys id, sample, frequency_offset, score, time_seconds, time_fraction, false_alarm_probability,
spectrum (normal, or inverted if I and Q were swapped) and, if known, center_frequency.

Args:
    sample_rate: Hz, until an rx_rate tag says otherwise.
    offset: Hz from the centre of the stream to the channel's, or the IF of real samples.
    max_offset: Hz by which the carrier may miss that. Default: 10 kHz, or 100 kHz for LTE.
    dwell: Seconds in a search. Default: 0.02 for GPS, 0.01 for UMTS, 0.08 for LTE.
    interval: Seconds from one search to the next. None: once, and after each gap or retune.
    ids: Those to look for. Default: all.)" +
                            common_arguments_doc;

    stream_block_class<Block>(module, (to_string(system) + "_search").c_str(), doc.c_str())
        .def(
            py::init([system](double sample_rate, double offset, std::optional<double> max_offset,
                              std::optional<double> dwell, std::optional<double> interval,
                              const std::optional<std::vector<int>>& ids, const std::string& format,
                              const std::string& backend, int threads, double settling_time) {
                return Block::make({sample_rate, offset, max_offset, dwell, interval,
                                    to_ids(ids, system), parse_sample_format(format)},
                                   {backend, threads, settling_time});
            }),
            "sample_rate"_a, "offset"_a = 0.0, "max_offset"_a = py::none(), "dwell"_a = py::none(),
            "interval"_a = py::none(), "ids"_a = py::none(), "format"_a = "cf32",
            "backend"_a = "auto", py::kw_only(), "threads"_a = 1, "settling_time"_a = 0.0);
}

} // namespace

void bind_cell_blocks(py::module_& module)
{
    bind_search<gps_search>(module, radio_system::gps,
                            "Acquires the C/A codes of GPS satellites, and gives their cn0.");
    bind_search<umts_search>(module, radio_system::umts,
                             "Finds UMTS cells by their scrambling codes, and gives their ec_io.");
    bind_search<lte_search>(module, radio_system::lte,
                            "Finds LTE cells, and gives their duplex mode and prefix.");
}

} // namespace gr::gpudsp::bindings
