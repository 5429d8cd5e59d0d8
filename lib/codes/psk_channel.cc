// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/psk_channel.h"

#include "correlate/template_engine.h"

#include <algorithm>

namespace gr::gpudsp {

psk_channel::psk_channel(device& on, const fsk_signal& signal, int per_bit, bool removes_lines)
    : d_device(on), d_signal(signal), d_per_bit(per_bit),
      // The coarse stream begins a bit early, since a packet may.
      d_filter(on, boxcar(signal.samples_per_bit()), signal.samples_per_bit() / per_bit,
               signal.offset / signal.sample_rate, -signal.samples_per_bit() / 2)
{
    if (removes_lines)
        d_remover.emplace(line_frame);
    if (!on.is_gpu())
        return;
    constexpr double samples_a_piece = 1 << 16;
    const double ratio = std::max(signal.samples_per_bit() / per_bit, 1.0);
    const auto outputs = static_cast<std::int64_t>(std::ceil(samples_a_piece / ratio));
    d_filter_out = on.allocate<cfloat>(outputs);
    // Rounding may widen a later piece by a sample at each end.
    d_filter_in = on.allocate<cfloat>(d_filter.inputs_for({0, outputs}).size() + 2);
}

void psk_channel::search_for(const template_config& config, const engine_options& options,
                             std::int64_t longest)
{
    d_correlator.reset();
    if (!config.templates.empty())
        d_correlator = make_template_correlator_keeping_dc(config, options);
    d_longest = longest;
    d_origin = d_fed = std::max(d_settled - longest, d_begin);
}

void psk_channel::advance(const stream_view& input, bool last)
{
    const std::size_t known = d_plain.size();
    const double bits = static_cast<double>(input.held.end) / d_signal.samples_per_bit();
    const interval fresh{d_begin + static_cast<std::int64_t>(known),
                         last ? static_cast<std::int64_t>((bits + 1) * d_per_bit) + 1
                              : d_filter.outputs_within(input.held.end)};
    d_plain.resize(known + fresh.size());
    filter(input, fresh, d_plain.data() + known);
    if (d_remover)
        d_remover->push(d_plain.data() + known, fresh.size(), d_clean);
    else
        d_clean.insert(d_clean.end(), d_plain.end() - fresh.size(), d_plain.end());
    if (d_remover && last)
        d_remover->flush(d_clean);

    if (!d_correlator) {
        d_settled = std::max(d_settled, end() - d_longest);
        return;
    }
    feed_correlator();
    if (last)
        finish(*d_correlator, [this](const template_batch& batch) { absorb(batch); });
}

void psk_channel::filter(const stream_view& input, const interval& outputs, cfloat* out)
{
    if (!d_device.is_gpu())
        return d_filter.run(input, outputs, out);
    d_device.activate();
    const auto most = static_cast<std::int64_t>(d_filter_out.size());
    for (std::int64_t first = outputs.begin; first < outputs.end; first += most) {
        const interval part{first, std::min(first + most, outputs.end)};
        const interval read = d_filter.inputs_for(part).within(input.held);
        cfloat* to = out + (first - outputs.begin);
        if (read.size() <= 0) {
            std::fill_n(to, part.size(), cfloat());
            continue;
        }
        d_device.copy(d_filter_in.data(),
                      static_cast<const cfloat*>(input.data) + (read.begin - input.held.begin),
                      read.size() * sizeof(cfloat), stream_id::compute);
        d_filter.run({d_filter_in.data(), sample_format::cf32, read}, part, d_filter_out.data());
        d_device.copy(to, d_filter_out.data(), part.size() * sizeof(cfloat), stream_id::compute);
    }
    d_device.synchronize();
}

void psk_channel::feed_correlator()
{
    feed(*d_correlator,
         {{d_clean.data() + (d_fed - d_begin)}, static_cast<std::size_t>(end() - d_fed)},
         [this](const template_batch& batch) { absorb(batch); });
    d_fed = end();
    // The vector may move before the next call.
    while (static_cast<std::int64_t>(d_correlator->released()) < d_fed - d_origin) {
        d_correlator->wait();
        poll();
    }
}

void psk_channel::poll()
{
    while (const template_batch* batch = d_correlator ? d_correlator->collect() : nullptr)
        absorb(*batch);
}

void psk_channel::absorb(const template_batch& batch)
{
    for (template_peak peak : batch.peaks) {
        peak.lag += d_origin;
        if (peak.lag >= d_settled)
            d_peaks.push_back(peak);
    }
    d_settled = std::max(d_settled, d_origin + batch.settled);
}

double psk_channel::squared_significance(const template_peak& peak,
                                         const std::vector<std::uint8_t>& bits) const
{
    const cdouble turn = std::polar(1.0, -2 * pi * peak.frequency / d_signal.bit_rate);
    cdouble factor = 1, sum = 0, squares = 0;
    double energy = 0;
    for (std::size_t k = 0; k < bits.size(); ++k, factor *= turn) {
        const cdouble mean = cdouble(d_clean[peak.lag - d_begin + k * d_per_bit]) * factor;
        sum += bits[k] != 0 ? mean : -mean;
        squares += mean * mean;
        energy += std::norm(mean);
    }
    const double along = (energy + (squares * std::polar(1.0, -2 * std::arg(sum))).real()) / 2;
    return std::norm(sum) / along;
}

double psk_channel::share_of_lines(std::int64_t lag, std::size_t bits) const
{
    double plain = 0, clean = 0;
    for (std::size_t k = 0; k < bits; ++k) {
        plain += std::norm(cdouble(d_plain[lag - d_begin + k * d_per_bit]));
        clean += std::norm(cdouble(d_clean[lag - d_begin + k * d_per_bit]));
    }
    return 1 - clean / plain;
}

void psk_channel::forget_settled()
{
    // A new correlator starts a template early, to meet the neighbours of its first peaks.
    const std::int64_t spent = std::min(d_settled - d_longest, end()) - d_begin;
    if (2 * spent < static_cast<std::int64_t>(d_plain.size()))
        return;
    d_plain.erase(d_plain.begin(), d_plain.begin() + spent);
    d_clean.erase(d_clean.begin(), d_clean.begin() + spent);
    d_begin += spent;
}

void psk_channel::reset()
{
    if (d_correlator)
        d_correlator->reset();
    if (d_remover)
        d_remover->reset();
    d_plain.clear();
    d_clean.clear();
    d_peaks.clear();
    d_begin = d_origin = d_fed = d_settled = 0;
}

} // namespace gr::gpudsp
