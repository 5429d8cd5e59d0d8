// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>
#include <gnuradio/gpudsp/engine/training.h>

#include "classify/meter.h"
#include "classify/simulator/simulator.h"
#include "core/arguments.h"

#include <deque>

namespace gr::gpudsp::training {

namespace {

using namespace classify;

constexpr std::size_t fft_size = 256;

/// The strongest candidate in `samples` that lies in `place`, and for `least` samples in `time`.
std::optional<candidate> find_known(finder& search, series samples, span time, band place,
                                    double least)
{
    std::optional<candidate> best;
    double best_energy = 0;
    search.run(std::move(samples), [&](candidate found) {
        const double shared = time.overlap(found.time);
        const double energy = found.power * shared * (found.kind == presence::filling ? 1.5 : 1);
        if (shared > least && found.place.overlap(place) > 0 && energy > best_energy) {
            best_energy = energy;
            best = std::move(found);
        }
    });
    return best;
}

/// What one thread needs to turn samples into features.
class bench
{
public:
    explicit bench(const std::optional<std::string>& content)
    {
        if (!content)
            return;
        d_model = model::parse(*content, "gpudsp");
        d_meter = make_for_backend<meter>(d_real.backend(), d_model);
    }

    bool has_model() const { return d_meter != nullptr; }
    finder& search(bool real_input) { return real_input ? d_real : d_complex; }

    values features_of(const candidate& found)
    {
        const measurement measured = d_meter->measure({found})[0];
        return {std::begin(measured.features), std::end(measured.features)};
    }

private:
    finder d_real{fft_size, 0, true, {"cpu"}}, d_complex{fft_size, 0, false, {"cpu"}};
    model d_model{};
    std::unique_ptr<meter> d_meter;
};

examples examples_of(std::uint64_t number, bench& own)
{
    scene made = simulate(number, !own.has_model());
    // A time slot or a word will do, but not one pulse, one tone or a bare carrier.
    const double rate = made.symbol_rate > 0 ? made.symbol_rate : made.place.width() / 4;
    const auto found = find_known(own.search(made.real), std::move(made.samples), made.time,
                                  made.place, std::min(0.3 * made.time.size(), 80 / rate));
    const std::string label = simulated_labels()[made.label];
    const double narrowest = label == "cw" || label == "noise" ? 0
                             : made.symbol_rate > 0            ? 0.3 * made.symbol_rate
                                                               : 0.03 * made.place.width();
    if (!found || found->place.width() < narrowest)
        return {};
    // One side band of speech is SSB.
    if ((label == "am" || label == "fm") && !found->place.holds(made.place.centre()))
        return {};
    // One tone of FSK is a keyed carrier.
    if (own.has_model() && label == "2fsk" &&
        found->place.width() < 0.5 * made.place.width() - made.symbol_rate)
        return {};
    if (own.has_model())
        return {feature_count, own.features_of(*found), {made.label}};
    if (made.symbol_rate == 0 && label == "ook")
        return {};
    auto [rates, features] = rate_guesses_of(*found);
    const double allowed = std::max(0.004 * made.symbol_rate, 0.8 / found->time.size());
    return {guess_feature_count, std::move(features), mapped(rates, [&](float rate) {
                return std::abs(rate * found->signal.rate - made.symbol_rate) < allowed ? 1 : 0;
            })};
}

} // namespace

model_format current_format() { return {model_version, feature_count, simulated_labels()}; }

examples simulate_examples(std::uint64_t first, std::size_t count,
                           const std::optional<std::string>& model, int threads)
{
    argument_check("gpudsp").within("threads", threads, 1, 256);
    std::deque<bench> benches;
    thread_pool pool(threads);
    while (benches.size() < pool.size())
        benches.emplace_back(model);
    std::vector<examples> parts(count);
    pool.for_each(count, [&](std::size_t i, std::size_t worker) {
        parts[i] = examples_of(first + i, benches[worker]);
    });
    examples all{static_cast<std::size_t>(model ? feature_count : guess_feature_count), {}, {}};
    for (const examples& part : parts) {
        all.features.insert(all.features.end(), part.features.begin(), part.features.end());
        all.answers.insert(all.answers.end(), part.answers.begin(), part.answers.end());
    }
    return all;
}

feature_meter make_feature_meter(const std::string& model, bool real_input)
{
    const auto own = std::make_shared<bench>(model);
    return [own, real_input](series samples, std::size_t begin, std::size_t end, double low,
                             double high) -> std::optional<values> {
        const auto found = find_known(own->search(real_input), std::move(samples), {begin, end},
                                      {low, high}, 0.3 * (end - begin));
        if (!found)
            return {};
        return own->features_of(*found);
    };
}

} // namespace gr::gpudsp::training
