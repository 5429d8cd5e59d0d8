// SPDX-License-Identifier: GPL-3.0-or-later
#include "correlate/code_book.h"

#include "correlate/demodulator.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

/// Adds `unit` times each bit's level at the coarse lag where the bit begins, shared between the
/// two nearest. The scale undoes the bank's.
void add_levels(const std::vector<std::uint8_t>& bits, float mean, const search_geometry& geometry,
                cfloat unit, std::vector<cfloat>& points)
{
    for (std::size_t k = 0; k < bits.size(); ++k) {
        const double position = k * geometry.samples_per_bit / geometry.decimation;
        const auto whole = static_cast<std::size_t>(position);
        const auto part = static_cast<float>(position - whole);
        const cfloat level = unit * (2.0F * bits[k] - 1 - mean) / static_cast<float>(points.size());
        points[whole] += (1 - part) * level;
        points[whole + 1] += part * level;
    }
}

void set_templates(correlator_bank& bank, const code_search_config& config, const search_plan& plan)
{
    const search_geometry& geometry = plan.geometry;
    std::vector<cfloat> points;
    for (std::size_t code = 0; code < plan.codes.size(); ++code) {
        const bool second = code % 2 == 1;
        if (!second)
            points.assign(geometry.bank.size, 0);
        add_levels(demodulated_bits(config.signal, config.codes[code].bits),
                   geometry.by_score ? 0 : plan.codes[code].level_mean, geometry,
                   second ? cfloat(0, 1) : cfloat(1, 0), points);
        if (second || code + 1 == plan.codes.size())
            bank.set_template(code / 2, points);
    }
}

} // namespace

code_book::code_book(device& on, const code_search_config& config, const search_plan& plan)
    : bank(make_for_backend<correlator_bank>(on, plan.geometry.bank))
{
    set_templates(*bank, config, plan);

    std::vector<code_entry> completed = plan.codes;
    std::vector<std::int8_t> all_levels;
    std::size_t floats = 0;
    for (std::size_t code = 0; code < completed.size(); ++code) {
        completed[code].replica = floats + 1;
        completed[code].levels = all_levels.size();
        floats += completed[code].length + 2;
        for (const std::uint8_t bit : demodulated_bits(config.signal, config.codes[code].bits))
            all_levels.push_back(static_cast<std::int8_t>(2 * bit - 1));
    }
    levels = on.upload(all_levels);

    replicas = on.allocate<float>(floats);
    cpu_device host(1);
    demodulator demodulate(host, at_baseband(config.signal));
    for (std::size_t code = 0; code < completed.size(); ++code) {
        code_entry& entry = completed[code];
        const std::vector<float> r =
            demodulate.padded_d(packet_waveform(config.signal, config.codes[code]));
        entry.energy = static_cast<float>(std::inner_product(r.begin(), r.end(), r.begin(), 0.0));
        if (!plan.geometry.by_score)
            entry.replica_mean =
                static_cast<float>(std::accumulate(r.begin(), r.end(), 0.0) / entry.length);
        on.copy(replicas.data() + entry.replica - 1, r.data(), r.size() * sizeof(float),
                lane::compute);
        on.synchronize();
    }
    entries = on.upload(completed);
}

} // namespace gr::gpudsp
