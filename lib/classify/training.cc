// SPDX-License-Identifier: GPL-3.0-or-later
#include <gnuradio/gpudsp/engine/classifier.h>
#include <gnuradio/gpudsp/engine/training.h>

#include "classify/features.h"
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

network ranker_in(const std::string& content) { return model::parse(content, "gpudsp").ranker; }

void add_row(examples& to, const values& features, int answer)
{
    to.features.insert(to.features.end(), features.begin(), features.end());
    to.answers.push_back(answer);
}

examples examples_of(std::uint64_t number, finder& search, const network* ranker)
{
    random_source random(number);
    const int answer =
        ranker != nullptr ? turns[number % turns.size()] : rate_turns[number % rate_turns.size()];
    scene made = simulate(simulated_labels[answer], random);
    examples rows{};
    const auto found = find_known(search, std::move(made.samples), made.time, made.place);
    if (found && ranker != nullptr) {
        add_row(rows, measure(*found, *ranker).features, answer);
    } else if (found) {
        for (const rate_guess& guess : cycles(found->signal).guesses()) {
            const double error = std::abs(guess.rate * found->signal.rate - made.symbol_rate);
            const double allowed = std::max(0.004 * made.symbol_rate, 0.8 / found->time.size());
            add_row(rows, guess.features, error < allowed ? 1 : 0);
        }
    }
    return rows;
}

} // namespace

model_format current_format() { return {model::version, feature_count, simulated_labels}; }

examples simulate_examples(std::uint64_t first, std::size_t count,
                           const std::optional<std::string>& model, int threads)
{
    const network ranker = model ? ranker_in(*model) : network{};
    argument_check("gpudsp").within("threads", threads, 1, 256);
    std::deque<finder> finders;
    thread_pool pool(threads);
    while (finders.size() < pool.size())
        finders.emplace_back(fft_size, 0, false, engine_options{"cpu"});
    std::vector<examples> parts(count);
    pool.for_each(count, [&](std::size_t i, std::size_t worker) {
        parts[i] = examples_of(first + i, finders[worker], model ? &ranker : nullptr);
    });
    examples all{model ? feature_count : cycles::guess_features, {}, {}};
    for (const examples& part : parts) {
        all.features.insert(all.features.end(), part.features.begin(), part.features.end());
        all.answers.insert(all.answers.end(), part.answers.begin(), part.answers.end());
    }
    if (all.features.size() != all.answers.size() * all.width)
        throw std::logic_error("gpudsp: the features are not as many as the model's format says");
    return all;
}

feature_meter make_feature_meter(const std::string& model, bool real_input)
{
    const network ranker = ranker_in(model);
    const auto search = std::make_shared<finder>(classifier_config().fft_size, 0, real_input,
                                                 engine_options{"cpu"});
    return [ranker, search](series samples, std::size_t begin, std::size_t end, double low,
                            double high) -> std::optional<values> {
        const auto found = find_known(*search, std::move(samples), {begin, end}, {low, high});
        if (!found)
            return {};
        return measure(*found, ranker).features;
    };
}

} // namespace gr::gpudsp::training
