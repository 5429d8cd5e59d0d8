// SPDX-License-Identifier: GPL-3.0-or-later
// What training a model of the classifier needs. A model is given as the text of its file.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gr::gpudsp::training {

struct model_format {
    int version;
    std::size_t feature_count;       ///< Of a signal.
    std::vector<std::string> labels; ///< Those that the simulator makes.
};

model_format current_format();

struct examples {
    std::size_t width;           ///< Features in a row.
    std::vector<float> features; ///< The rows, end to end.
    std::vector<int> answers;
};

/// Simulates the scenes numbered from `first` on. With a model the rows are signals, and the
/// answers index the labels. Without one they are cycle frequencies, and the answer is 1 for a
/// symbol rate. `threads` changes no result.
examples simulate_examples(std::uint64_t first, std::size_t count,
                           const std::optional<std::string>& model, int threads);

/// The features of the signal from sample `begin` to `end` and from `low` to `high` cycles a
/// sample, if one is found there.
using feature_meter = std::function<std::optional<std::vector<float>>(
    std::vector<std::complex<float>> samples, std::size_t begin, std::size_t end, double low,
    double high)>;

feature_meter make_feature_meter(const std::string& model, bool real_input);

} // namespace gr::gpudsp::training
