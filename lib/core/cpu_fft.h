// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/numbers.h"

#include <cstddef>
#include <memory>

namespace gr::gpudsp {

enum class fft_kind { forward, inverse, real_forward, real_inverse };

/// Planning `at_once` times no trials, for a job that uses many sizes a few times each.
enum class fft_planning { measured, at_once };

/// A transform that one library has planned.
class fft_plan
{
public:
    virtual ~fft_plan() = default;
    virtual void run(void* in, void* out) const = 0;
};

/// An unnormalised, out-of-place transform of `batch` rows that lie end to end.
/// A real transform has size / 2 + 1 bins a row, and its inverse overwrites its input.
/// Arrays come from device::allocate(). Any number of threads may run one plan at once.
class cpu_fft
{
public:
    cpu_fft(fft_kind kind, std::size_t size, std::size_t batch = 1,
            fft_planning planning = fft_planning::measured);

    void run(const cfloat* in, cfloat* out) const { d_plan->run(const_cast<cfloat*>(in), out); }
    void run(const float* in, cfloat* out) const { d_plan->run(const_cast<float*>(in), out); }
    void run(cfloat* in, float* out) const { d_plan->run(in, out); }

private:
    std::shared_ptr<const fft_plan> d_plan;
};

} // namespace gr::gpudsp
