// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>
#include <gnuradio/gpudsp/engine/training.h>

#include "classify/features/meter.h"
#include "classify/simulator.h"
#include "core/arguments.h"

namespace gr::gpudsp::training {

namespace {

using namespace classify;

constexpr std::size_t fft_size = 256;

/// Classes that come in many forms, or are hard to tell apart, come up more often.
constexpr std::array turns = {0,  1, 2, 3, 4, 5, 6, 7, 8, 9,  10, 11, 12,
                              13, 0, 2, 3, 4, 4, 5, 8, 9, 10, 12, 13, 13};

/// The symbol rates of OOK and FSK are the hard ones.
constexpr std::array rate_turns = {3, 4, 5, 6, 7, 4, 3, 4, 5, 10, 4, 2, 3, 4, 5, 13};

/// The strongest candidate in `samples` that fits `time` and `place`.
std::optional<candidate> find_known(finder& search, series samples, span time, band place)
{
    std::optional<candidate> best;
    double best_energy = 0;
    search.run(std::move(samples), [&](candidate found) {
        const double shared = time.overlap(found.time);
        const double energy = found.power * shared * (found.kind == presence::filling ? 1.5 : 1);
        if (shared > 0.3 * time.size() && found.place.overlap(place) > 0 && energy > best_energy) {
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
    bench(const std::optional<std::string>& content, bool real_input)
        : search(fft_size, 0, real_input, {"cpu"})
    {
        if (!content)
            return;
        d_model = model::parse(*content, "gpudsp");
        d_meter = make_for_backend<meter>(search.backend(), d_model);
    }

    bool has_model() const { return d_meter != nullptr; }

    values features_of(const candidate& found)
    {
        const measurement measured = d_meter->measure({found})[0];
        return {std::begin(measured.features), std::end(measured.features)};
    }

    finder search;

private:
    model d_model{};
    std::unique_ptr<meter> d_meter;
};

examples examples_of(std::uint64_t number, bench& own)
{
    random_source random(number);
    const int answer =
        own.has_model() ? turns[number % turns.size()] : rate_turns[number % rate_turns.size()];
    scene made = simulate(simulated_labels[answer], random);
    const auto found = find_known(own.search, std::move(made.samples), made.time, made.place);
    if (!found)
        return {};
    if (own.has_model())
        return {feature_count, own.features_of(*found), {answer}};
    auto [rates, features] = rate_guesses_of(*found);
    const double allowed = std::max(0.004 * made.symbol_rate, 0.8 / found->time.size());
    return {guess_feature_count, std::move(features), mapped(rates, [&](float rate) {
                return std::abs(rate * found->signal.rate - made.symbol_rate) < allowed ? 1 : 0;
            })};
}

} // namespace

model_format current_format() { return {model_version, feature_count, simulated_labels}; }

examples simulate_examples(std::uint64_t first, std::size_t count,
                           const std::optional<std::string>& model, int threads)
{
    argument_check("gpudsp").within("threads", threads, 1, 256);
    std::deque<bench> benches;
    thread_pool pool(threads);
    while (benches.size() < pool.size())
        benches.emplace_back(model, false);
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
    const auto own = std::make_shared<bench>(model, real_input);
    return [own](series samples, std::size_t begin, std::size_t end, double low,
                 double high) -> std::optional<values> {
        const auto found = find_known(own->search, std::move(samples), {begin, end}, {low, high});
        if (!found)
            return {};
        return own->features_of(*found);
    };
}

} // namespace gr::gpudsp::training
