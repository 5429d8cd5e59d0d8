// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/packet_canceller.h"

#include "codes/fsk_waveform.h"
#include "codes/packet_passes.h"
#include "core/grow.h"
#include "core/nvtx_range.h"
#include "dsp/interpolation.h"
#include "dsp/passes.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

constexpr std::size_t fewest_bits = 128;
constexpr double chunk_bits = 16, piece_bits = 2;
constexpr int most_taps_aside = 32;
constexpr double most_stretch = 1e-3, most_excess = 0.25;
constexpr int most_rounds = 4;
constexpr std::size_t restless_pieces = 9, calm_pieces = 64;

cfloat* as_cfloat(const buffer<kernel_complex>& values)
{
    return reinterpret_cast<cfloat*>(values.data());
}

bool is_plain_fsk(const fsk_signal& signal, const named_code& code)
{
    return signal.modulation == keying::fsk && signal.bt == 0 && code.waveform.empty();
}

std::vector<cfloat> waveform_of(const fsk_signal& signal, named_code code, int polarity)
{
    if (polarity < 0) {
        for (std::uint8_t& bit : code.bits)
            bit ^= 1;
        for (cfloat& value : code.waveform)
            value = std::conj(value);
    }
    return packet_waveform(signal, code);
}

} // namespace

packet_canceller::layout::layout(const fsk_signal& signal, std::size_t longest_bits)
    : step(std::max(
          static_cast<int>(signal.sample_rate / (4 * signal.deviation + 2.4 * signal.bit_rate)), 1))
{
    const double in_bit = signal.samples_per_bit() / step;
    bit = static_cast<int>(in_bit);
    chunk = static_cast<int>(std::lround(chunk_bits * in_bit));
    const double channel_bits = longest_bits < 1024 ? 4 : 8;
    reach = std::min(static_cast<int>(std::lround(channel_bits * in_bit)), most_taps_aside);
    margin = 2 * reach + static_cast<int>(most_stretch * longest_bits * in_bit) + 1;
    pad = 2 * reach;
}

packet_canceller::packet_canceller(device& on, const fsk_signal& signal, std::size_t longest_bits)
    : d_device(on), d_signal(signal), d_layout(signal, longest_bits),
      d_spectrum(fft_kind::forward, next_power_of_two(3 * longest_bits))
{
    const std::size_t values = values_for(longest_bits), samples = values * d_layout.step;
    const std::size_t taps = 2 * d_layout.reach + 3;
    const std::size_t padded = values + 2 * d_layout.pad;
    d_sent = on.allocate<kernel_complex>(padded * d_layout.step);
    d_sent_values = on.allocate<kernel_complex>(padded);
    d_carrier = on.allocate<kernel_complex>(samples);
    d_received = on.allocate<kernel_complex>(samples);
    d_received_values = on.allocate<kernel_complex>(values);
    d_stored_balance = on.allocate<float>(longest_bits + 1);
    d_waveform = on.allocate<kernel_complex>(samples);
    d_sums =
        on.allocate<kernel_complex>(values / d_layout.chunk * taps + values / d_layout.bit + 1);
    d_taps = on.allocate<kernel_complex>(taps);
}

int packet_canceller::values_for(std::size_t bits) const
{
    const auto length = static_cast<int>(packet_length(d_signal, bits));
    return round_up(ceil_div(length, d_layout.step) + 2 * d_layout.margin, d_layout.chunk);
}

buffer<kernel_complex> packet_canceller::room_for_model() const
{
    return d_device.allocate<kernel_complex>(d_received.size());
}

std::int64_t packet_canceller::reach(const fsk_signal& signal, std::size_t longest_bits)
{
    const layout sizes(signal, longest_bits);
    return std::int64_t{sizes.margin + sizes.chunk + 1} * sizes.step;
}

bool packet_canceller::suits(const fsk_signal& signal, const named_code& code,
                             const code_peak& peak)
{
    const bool can_be_inverted = signal.modulation == keying::fsk ||
                                 (signal.modulation == keying::dpsk && code.waveform.empty());
    return code.bits.size() >= fewest_bits && (peak.polarity > 0 || can_be_inverted);
}

void packet_canceller::subtract(packet_model& packet, const named_code& code,
                                const sample_span& from)
{
    const nvtx_range profiled("subtract packet");
    const int step = d_layout.step;
    const int values = values_for(code.bits.size());
    if (static_cast<std::size_t>(values) > d_received_values.size())
        throw std::logic_error("gpudsp: a packet to subtract is longer than the longest code");
    packet.covered.begin = packet.peak.lag - d_layout.margin * step;
    packet.covered.end = packet.covered.begin + values * step;
    packet.frequency = (d_signal.offset + packet.peak.carrier) / d_signal.sample_rate;
    const code_peak& peak = packet.peak;
    packet.delay = parabola{std::abs(peak.rd_before), std::abs(peak.rd), std::abs(peak.rd_after)}
                       .bounded_vertex();
    packet.stretch = packet.excess = 0;
    const bool is_fitted = start_from_fit(packet);

    begin(packet, code);
    make_replica(packet);
    mix_down(packet, from);
    if (!is_fitted) {
        packet.frequency += frequency_error();
        mix_down(packet, from);
    }
    chunk_correlations sums = correlate_received();
    const path_line path = strongest_path(
        sums, is_fitted ? 0 : std::min<double>(most_stretch * values, 2 * d_layout.reach));
    if (path.lag != 0 || path.drift != 0) {
        move(packet, path);
        make_replica(packet);
        sums = correlate_received();
    }
    fit_and_subtract(packet, from, std::move(sums));
}

/// Returns false, and changes nothing, unless the coherent fit had the packet above the noise.
bool packet_canceller::start_from_fit(packet_model& packet) const
{
    const coherent_fit& fit = packet.peak.fit;
    if (!fit.valid || fit.snr * d_signal.samples_per_bit() < 1)
        return false;
    const auto if_certain = [](double value, double sigma, double most) {
        return std::abs(value) > 3 * sigma ? std::clamp(value, -most, most) : 0;
    };
    packet.frequency += fit.frequency / d_signal.sample_rate;
    packet.stretch = if_certain(-fit.rate_error, fit.rate_sigma, most_stretch);
    packet.excess = if_certain(fit.deviation_error, fit.deviation_sigma, most_excess);
    return true;
}

void packet_canceller::refit(packet_model& packet, const named_code& code, const sample_span& from)
{
    const nvtx_range profiled("subtract packet");
    add(packet, 1, from);
    begin(packet, code);
    make_replica(packet);
    mix_down(packet, from);
    fit_and_subtract(packet, from, correlate_received());
}

void packet_canceller::add(const packet_model& packet, float sign, const sample_span& to)
{
    auto* samples = reinterpret_cast<kernel_complex*>(to.at(packet.covered.begin));
    run_pass(d_device, add_model_pass{packet.samples.data(), sign, samples}, 1,
             static_cast<int>(packet.covered.size()));
}

void packet_canceller::begin(const packet_model& packet, const named_code& code)
{
    d_values = static_cast<int>(packet.covered.size() / d_layout.step);
    d_balance.assign(1, 0);
    for (const std::uint8_t bit : code.bits)
        d_balance.push_back(d_balance.back() +
                            static_cast<float>(packet.peak.polarity * (2 * bit - 1)));
    copy_into(d_device, d_stored_balance.data(), d_balance);
    d_length = 0;
    if (!is_plain_fsk(d_signal, code)) {
        const std::vector<cfloat> waveform = waveform_of(d_signal, code, packet.peak.polarity);
        d_length = static_cast<int>(waveform.size());
        copy_into(d_device, as_cfloat(d_waveform), waveform);
    }
}

void packet_canceller::make_replica(const packet_model& packet)
{
    const auto bits = static_cast<int>(d_balance.size()) - 1;
    const double samples_per_bit = d_signal.samples_per_bit();
    const double start = (d_layout.pad + d_layout.margin) * d_layout.step + packet.delay -
                         packet.stretch * bits * samples_per_bit / 2;
    const double turns =
        d_signal.deviation / d_signal.bit_rate * (packet.excess + (d_length > 0 ? 0 : 1));
    run_pass(d_device,
             sent_packet_pass{d_layout.step, start, 1 / (1 + packet.stretch), samples_per_bit, bits,
                              d_stored_balance.data(), turns,
                              d_length > 0 ? d_waveform.data() : nullptr, d_length, d_sent.data(),
                              d_sent_values.data()},
             1, d_values + 2 * d_layout.pad);
}

void packet_canceller::mix_down(const packet_model& packet, const sample_span& from)
{
    const auto* received = reinterpret_cast<const kernel_complex*>(from.at(packet.covered.begin));
    run_pass(d_device,
             mix_down_pass{d_layout.step, packet.frequency, received, d_carrier.data(),
                           d_received.data(), d_received_values.data()},
             1, d_values);
}

/// Of the whole chunks within `length`.
std::vector<cfloat> packet_canceller::correlate(const kernel_complex* a, const kernel_complex* b,
                                                int length, int chunk, int first_lag, int lags)
{
    std::vector<cfloat> sums(static_cast<std::size_t>(length / chunk) * lags);
    run_pass(d_device, chunk_correlation_pass{a, b, chunk, first_lag, lags, d_sums.data()},
             length / chunk, lags);
    d_device.copy(sums.data(), d_sums.data(), sums.size() * sizeof(cfloat), stream_id::compute);
    d_device.synchronize();
    return sums;
}

chunk_correlations packet_canceller::correlate_received()
{
    const int reach = d_layout.reach + 1;
    return {correlate(d_received_values.data(), d_sent_values.data() + d_layout.pad, d_values,
                      d_layout.chunk, -reach, 2 * reach + 1),
            reach};
}

std::vector<cdouble> packet_canceller::autocorrelation()
{
    const kernel_complex* sent = d_sent_values.data() + d_layout.pad;
    std::vector<cdouble> own(2 * d_layout.reach + 1);
    const std::vector<cfloat> sums =
        correlate(sent, sent, d_values, d_layout.chunk, 0, static_cast<int>(own.size()));
    for (std::size_t i = 0; i < sums.size(); ++i)
        own[i % own.size()] += sums[i];
    return own;
}

/// In cycles a sample, from the spectrum of each bit's correlation. Between a path and its echo
/// that may vanish, so it is also taken half a bit to either side.
double packet_canceller::frequency_error()
{
    const int aside = ceil_div(d_layout.bit, 2);
    double highest = 0, peak = 0;
    for (const int lag : {0, -aside, aside}) {
        std::vector<cfloat> bits =
            correlate(d_received_values.data(), d_sent_values.data() + d_layout.pad, d_values,
                      d_layout.bit, lag, 1);
        bits.resize(std::min(bits.size(), d_spectrum.size()));
        const cfloat* bins = d_spectrum.run(bits);
        for (std::size_t bin = 0; bin < d_spectrum.size(); ++bin)
            if (const double power = std::norm(cdouble(bins[bin])); power > highest) {
                highest = power;
                peak = static_cast<double>(bin) / static_cast<double>(d_spectrum.size());
            }
    }
    return std::remainder(peak, 1.0) / (d_layout.bit * d_layout.step);
}

void packet_canceller::move(packet_model& packet, const path_line& by) const
{
    const double furthest = d_layout.reach * d_layout.step;
    packet.delay = std::clamp(packet.delay + by.lag * d_layout.step, -furthest, furthest);
    packet.stretch = std::clamp(packet.stretch + by.drift / d_values, -most_stretch, most_stretch);
}

/// Returns false, and changes nothing, if the replica is as good as it need be.
bool packet_canceller::correct(packet_model& packet, const channel_fit& fit) const
{
    // A wrong deviation turns the phase with the balance, and a wrong carrier with time.
    const double bits_in_value = d_layout.step / d_signal.samples_per_bit();
    std::vector<double> balance_steps, phase_steps;
    std::optional<double> before;
    for (std::size_t chunk = 0; chunk < fit.gains.size(); ++chunk) {
        const double first =
            (static_cast<double>(chunk) * d_layout.chunk - d_layout.margin) * bits_in_value;
        if (first < 0 || first + chunk_bits + 2 > static_cast<double>(d_balance.size()))
            continue;
        const float* own = &d_balance[static_cast<std::size_t>(first) + 1];
        const double mean = std::accumulate(own, own + std::lround(chunk_bits), 0.0) / chunk_bits;
        if (before) {
            balance_steps.push_back(d_signal.deviation / d_signal.bit_rate * (mean - *before));
            phase_steps.push_back(std::arg(fit.gains[chunk] * std::conj(fit.gains[chunk - 1])) /
                                  (2 * pi));
        }
        before = mean;
    }
    const straight_line line = fit_line(balance_steps, phase_steps);
    const double turns = line.mean - line.slope * line.mean_of_x;

    // Each of these bounds leaves an error that is about 40 dB down.
    if (std::abs(fit.rest.lag) < 0.05 && std::abs(fit.rest.drift) < 0.06 &&
        std::abs(turns) < 0.005 &&
        std::abs(line.slope) * d_signal.deviation < 0.001 * d_signal.bit_rate)
        return false;
    move(packet, fit.rest);
    packet.excess = std::clamp(packet.excess + line.slope, -most_excess, most_excess);
    packet.frequency += turns / (d_layout.chunk * d_layout.step);
    return true;
}

void packet_canceller::fit_and_subtract(packet_model& packet, const sample_span& from,
                                        chunk_correlations sums)
{
    channel_fit fit = fit_channel(sums, autocorrelation());
    for (int round = 1; round < most_rounds && correct(packet, fit); ++round) {
        make_replica(packet);
        mix_down(packet, from);
        sums = correlate_received();
        fit = fit_channel(sums, autocorrelation());
    }
    make_model(packet, fit.taps);
    add(packet, -1, from);
}

void packet_canceller::make_model(packet_model& packet, const std::vector<cfloat>& taps)
{
    kernel_complex* model = packet.samples.data();
    const auto length = static_cast<int>(packet.covered.size());
    copy_into(d_device, as_cfloat(d_taps), taps);
    run_pass(d_device,
             channel_pass{d_sent.data() + (d_layout.pad + d_layout.reach) * d_layout.step,
                          d_taps.data(), static_cast<int>(taps.size()), d_layout.step, model},
             1, length);

    const auto piece = static_cast<int>(piece_bits * d_signal.samples_per_bit());
    const std::vector<cfloat> energies = correlate(model, model, length, piece, 0, 1);
    auto [gains, width] = smooth_gains(correlate(d_received.data(), model, length, piece, 0, 1),
                                       energies, packet.is_calmed ? calm_pieces : 1);
    packet.is_restless = width <= restless_pieces;
    gains.push_back(gains.back()); // For the samples after the last whole piece.
    copy_into(d_device, as_cfloat(d_sums), gains);
    run_pass(
        d_device,
        gain_pass{d_carrier.data(), d_sums.data(), piece, static_cast<int>(gains.size()), model}, 1,
        length);
}

} // namespace gr::gpudsp
