// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/series.h"

#include <string>

namespace gr::gpudsp::classify {

/// A perceptron: standardised inputs, rectified hidden layers, and a softmax.
struct network {
    struct layer {
        values weights; ///< For each input, one for each output.
        values biases;
    };

    values means, scales;
    std::vector<layer> layers;

    values probabilities(const values& features) const;
};

/// What docs/classify.md describes under "The model file".
struct model {
    static constexpr int version = 1;

    std::vector<std::string> labels;
    network ranker, labeller;

    /// Throws std::invalid_argument, naming `source` and the first thing wrong.
    static model parse(const std::string& content, const std::string& source);

    /// The built-in model if `path` is empty.
    static model load(const std::string& path);
};

/// The text of model.txt.
extern const char* const built_in_model;

} // namespace gr::gpudsp::classify
