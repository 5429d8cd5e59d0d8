// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/network.h"

#include <string>
#include <vector>

namespace gr::gpudsp::classify {

/// What docs/classify.md describes under "The model file".
struct model {
    std::vector<std::string> labels;
    std::vector<float> numbers; ///< The ranker's, then the labeller's.
    model_view shape;           ///< Its networks point at no numbers.
    std::size_t ranker_numbers;

    /// With `copy` in place of `numbers`.
    model_view view_at(const float* copy) const
    {
        model_view placed = shape;
        placed.ranker.numbers = copy;
        placed.labeller.numbers = copy + ranker_numbers;
        return placed;
    }

    /// Throws std::invalid_argument, naming `source` and the first thing wrong.
    static model parse(const std::string& content, const std::string& source);

    /// The built-in model if `path` is empty.
    static model load(const std::string& path);
};

/// The text of model.txt.
extern const char* const built_in_model;

} // namespace gr::gpudsp::classify
