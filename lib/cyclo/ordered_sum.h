// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

namespace gr::gpudsp {

/// `sum` plus term(i) for each i from `first` up to `end`, added in that order, so that the cut of
/// a stream changes no bit. Terms are fetched in batches, lest a GPU's thread wait for each.
template <class Term>
GPUDSP_INLINE double ordered_sum(double sum, int first, int end, const Term& term)
{
    constexpr int batch = 16;
    for (; first + batch <= end; first += batch) {
        decltype(term(0)) terms[batch];
        for (int i = 0; i < batch; ++i)
            terms[i] = term(first + i);
        for (int i = 0; i < batch; ++i)
            sum += terms[i];
    }
    for (; first < end; ++first)
        sum += term(first);
    return sum;
}

} // namespace gr::gpudsp
