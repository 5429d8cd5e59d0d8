// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/fit/channel_model.h"

namespace gr::gpudsp {

/// The best of the models that have been fitted, for the doubt that they leave about the first
/// path.
class rival_models
{
public:
    GPUDSP_INLINE void clear() { d_count = 0; }
    GPUDSP_INLINE int count() const { return d_count; }

    /// `worth` is the negative logarithm of the model's likelihood, with its price.
    GPUDSP_INLINE void add(const channel_model& model, double worth)
    {
        int place = d_count;
        if (d_count < most) {
            ++d_count;
        } else {
            place = 0;
            for (int i = 1; i < most; ++i)
                place = d_rivals[i].worth > d_rivals[place].worth ? i : place;
        }
        d_rivals[place] = {worth, model.delay[model.first()], model.variance};
    }

    /// The mean squared error of the best model's first delay in noise of `unit`, beside the one
    /// rival that raises it most. Rivals count until they are `reach` behind, or less if far off.
    GPUDSP_INLINE double variance(const channel_model& best, double worth, double unit,
                                  double reach) const
    {
        const double own = best.variance * unit;
        double largest = own;
        for (int i = 0; i < d_count; ++i) {
            const rival& other = d_rivals[i];
            const double behind = other.worth - worth;
            const double apart = other.delay - best.delay[best.first()];
            if (behind < (fabs(apart) < best.lobe / 2 ? reach : fmin(reach, 2))) {
                // Prices keep noise from faking a path, and overstate how rare a real one is.
                const double odds = exp(-fmax(behind, 0.0) / 2);
                largest = fmax(largest,
                               (own + odds * (other.variance * unit + apart * apart)) / (1 + odds));
            }
        }
        return largest;
    }

private:
    static constexpr int most = 32;

    struct rival {
        double worth;
        float delay, variance;
    } d_rivals[most];
    int d_count;
};

} // namespace gr::gpudsp
