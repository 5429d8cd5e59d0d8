// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/features/measurement.h"

namespace gr::gpudsp::classify {

/// A perceptron: standardised inputs, rectified hidden layers, and a softmax.
struct network_view {
    /// The inputs' means, their scales, and for each layer its weights and its biases. The weights
    /// are, for each input, one for each output.
    const float* numbers;
    int layers;
    int sizes[most_layers + 1]; ///< Of the input, and of each layer's output.

    /// For `rows` of features, `stride` apart.
    template <class Work>
    GPUDSP_SHARED_STEP real_view probabilities(Work& work, const float* features, int rows,
                                               int stride) const
    {
        constexpr float most_deviations = 6;
        constexpr int run = 8;
        const float* next = numbers + 2 * sizes[0];
        real_view x = work.generated(rows * sizes[0], [&](int i) {
            const int input = i % sizes[0];
            const float deviations = (features[i / sizes[0] * stride + input] - numbers[input]) *
                                     numbers[sizes[0] + input];
            return std::min(std::max(deviations, -most_deviations), +most_deviations);
        });
        for (int layer = 0; layer < layers; ++layer) {
            const int inputs = sizes[layer], outputs = sizes[layer + 1],
                      runs = ceil_div(outputs, run);
            const float *weights = next, *biases = next + inputs * outputs;
            const float least = layer + 1 < layers ? 0 : -1e30F;
            const real_view y = work.template make<float>(rows * outputs);
            work.each(rows * runs, [=](int task) {
                // The last run reads on into numbers that are there, and drops those sums.
                const int row = task / runs, first = task % runs * run;
                float sums[run] = {};
                for (int i = 0; i < inputs; ++i)
                    for (int j = 0; j < run; ++j)
                        sums[j] += x[row * inputs + i] * weights[i * outputs + first + j];
                for (int j = first; j < std::min(first + run, outputs); ++j)
                    y[row * outputs + j] = std::max(sums[j - first] + biases[j], least);
            });
            x = y;
            next = biases + outputs;
        }
        work.each(rows, [=, outputs = sizes[layers]](int row) {
            const real_view own = x.part(row * outputs, (row + 1) * outputs);
            float highest = own[0], total = 0;
            for (int j = 1; j < outputs; ++j)
                highest = std::max(highest, own[j]);
            for (int j = 0; j < outputs; ++j)
                total += own[j] = expf(own[j] - highest);
            for (int j = 0; j < outputs; ++j)
                own[j] /= total;
        });
        return x;
    }
};

/// A model's networks in a group's memory.
struct model_view {
    static constexpr std::size_t spare_numbers = 8; ///< Must follow the last network.

    int version;
    network_view ranker, labeller;
};

} // namespace gr::gpudsp::classify
