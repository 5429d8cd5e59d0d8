// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>
#include <gnuradio/gpudsp/engine/sample_clock.h>
#include <gnuradio/gpudsp/engine/sample_format.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

#include <complex>
#include <optional>

namespace gr::gpudsp {

struct named_template {
    std::string name;
    std::vector<std::complex<float>> values; ///< 2 or more, at any scale.
};

/// How templates are laid over a stream: at which frequencies, and how often for one score.
struct template_scan {
    double sample_rate = 0; ///< Hz
    double offset = 0;      ///< Hz from the centre of the stream to the centre of the grid.
    double max_offset = 0;  ///< Hz that a grid of the engine's choice covers on each side.
    std::vector<double> frequencies; ///< Hz from `offset`: a grid in place of that.

    bool circular = false;        ///< Correlate each block of `coherent` periods with wrap-around.
    std::optional<double> period; ///< Samples between repetitions. Default: the longest template.
    std::int64_t coherent = 1;    ///< Periods that are added with their phases.
    std::int64_t noncoherent = 1; ///< Such sums whose squared scores are averaged.
    std::int64_t spacing = 1;     ///< Samples between a template's values: 1, 2, 4, 8 or 16.
    sample_format format = sample_format::cf32;
};

struct template_config {
    std::vector<named_template> templates; ///< 1 to 65536, of any mix of lengths.
    template_scan scan;
    double false_alarm_rate = 1e-4;  ///< For each template, per second, over the whole grid.
    std::optional<double> threshold; ///< The least score, in place of the rate.
    /// A peak falls to a stronger one of its template that is fewer samples away than this.
    /// Default: the template's length.
    std::optional<std::int64_t> separation;
};

struct template_peak {
    std::int64_t lag = 0;    ///< The sample under the template's first value.
    std::uint32_t index = 0; ///< Into the templates.
    float score = 0;         ///< Magnitude of the correlation coefficient, from 0 to 1.
    double frequency = 0;    ///< Hz from the scan's offset.
    float significance = 0;  ///< The squared score over its mean in white noise.
};

struct template_batch {
    std::vector<template_peak> peaks; ///< In order of lag. May be empty.
    std::int64_t settled = 0;         ///< No later batch holds a lag below this.
};

class template_engine : public engine<template_batch>
{
public:
    /// For all peaks not yet collected. A threshold replaces the rate. Any thread may call this.
    virtual void set_criterion(double false_alarm_rate, std::optional<double> threshold) = 0;
};

std::unique_ptr<template_engine> make_template_correlator(const template_config& config,
                                                          const engine_options& options = {});

/// Gives the scores themselves: a row for each lag, holding [template][frequency]. With
/// accumulation, each dwell gives one period of rows.
std::unique_ptr<row_engine> make_template_scorer(const template_config& config,
                                                 const engine_options& options = {});

/// Calls visit(name, value) for each field that users see of a peak of a search that began at
/// sample `origin` of the stream.
template <class Visitor>
void visit_template_peak(const template_peak& peak, const template_config& config,
                         const sample_clock& clock, std::uint64_t origin, Visitor&& visit)
{
    const std::uint64_t sample = origin + peak.lag;
    visit("template", config.templates[peak.index].name);
    visit("sample", static_cast<long>(sample));
    visit_time(clock.time_of(sample), visit);
    visit("frequency_offset", peak.frequency);
    visit("score", static_cast<double>(peak.score));
    visit("significance", static_cast<double>(peak.significance));
}

} // namespace gr::gpudsp
