// SPDX-License-Identifier: GPL-3.0-or-later
#include "baseband/small_matrices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "baseband/matrix_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::gpudsp::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using small_matrices::complex;

constexpr std::size_t width = 16;

/// A float for each of `width` matrices. The shared arithmetic is compiled for no processor in
/// particular until it is inlined here, so vectors stay inside these operations.
struct lanes {
    using tag = hn::CappedTag<float, width>;

    lanes() = default;
    explicit lanes(float value) { std::fill_n(of, width, value); }

    alignas(64) float of[width];
};

#define GPUDSP_LANEWISE(signature, expression)                                                     \
    inline lanes signature                                                                         \
    {                                                                                              \
        lanes result;                                                                              \
        for (std::size_t i = 0; i < width; i += hn::Lanes(lanes::tag()))                           \
            hn::Store(expression, lanes::tag(), result.of + i);                                    \
        return result;                                                                             \
    }

inline auto part(const lanes& all, std::size_t i) { return hn::Load(lanes::tag(), all.of + i); }

GPUDSP_LANEWISE(operator+(const lanes& a, const lanes& b), hn::Add(part(a, i), part(b, i)))
GPUDSP_LANEWISE(operator-(const lanes& a, const lanes& b), hn::Sub(part(a, i), part(b, i)))
GPUDSP_LANEWISE(operator*(const lanes& a, const lanes& b), hn::Mul(part(a, i), part(b, i)))
GPUDSP_LANEWISE(operator/(const lanes& a, const lanes& b), hn::Div(part(a, i), part(b, i)))
GPUDSP_LANEWISE(fmaxf(const lanes& a, const lanes& b), hn::Max(part(a, i), part(b, i)))
GPUDSP_LANEWISE(fabsf(const lanes& a), hn::Abs(part(a, i)))
GPUDSP_LANEWISE(sqrtf(const lanes& a), hn::Sqrt(part(a, i)))
#undef GPUDSP_LANEWISE

/// Lanes past the last matrix repeat it.
struct lane_group {
    using real = lanes;

    struct offsets {
        std::size_t of[width];
        bool in_a_row;
    };

    std::size_t first, last;

    template <class Place>
    offsets places(Place place_of) const
    {
        offsets found{{}, true};
        for (std::size_t i = 0; i < width; ++i) {
            found.of[i] = place_of(std::min(first + i, last));
            found.in_a_row = found.in_a_row && found.of[i] == found.of[0] + i;
        }
        return found;
    }

    static complex<lanes> load(const cfloat* from, const offsets& places)
    {
        const lanes::tag tag;
        complex<lanes> value;
        for (std::size_t i = 0; !places.in_a_row && i < width; ++i) {
            value.x.of[i] = from[places.of[i]].real();
            value.y.of[i] = from[places.of[i]].imag();
        }
        for (std::size_t i = 0; places.in_a_row && i < width; i += hn::Lanes(tag)) {
            hn::Vec<lanes::tag> x, y;
            hn::LoadInterleaved2(tag, reinterpret_cast<const float*>(from + places.of[i]), x, y);
            hn::Store(x, tag, value.x.of + i);
            hn::Store(y, tag, value.y.of + i);
        }
        return value;
    }

    static void store(cfloat* to, const offsets& places, const complex<lanes>& value)
    {
        const lanes::tag tag;
        for (std::size_t i = 0; !places.in_a_row && i < width; ++i)
            to[places.of[i]] = {value.x.of[i], value.y.of[i]};
        for (std::size_t i = 0; places.in_a_row && i < width; i += hn::Lanes(tag))
            hn::StoreInterleaved2(part(value.x, i), part(value.y, i), tag,
                                  reinterpret_cast<float*>(to + places.of[i]));
    }

    static void store(float* to, const offsets& places, const lanes& value)
    {
        for (std::size_t i = 0; i < width; ++i)
            to[places.of[i]] = value.of[i];
    }
};

template <int N, class Task>
HWY_NOINLINE HWY_FLATTEN void run_padded(const Task& task, std::size_t first, std::size_t end)
{
    for (; first < end; first += width)
        small_matrices::run<N>(lane_group{first, end - 1}, task);
}

template <class Task>
void run_range(const Task& task, std::size_t first, std::size_t end)
{
    const int side = task.largest_side();
    (side <= 2   ? run_padded<2, Task>
     : side <= 4 ? run_padded<4, Task>
                 : run_padded<8, Task>)(task, first, end);
}

void detect(const detection_task& task, std::size_t first, std::size_t end)
{
    run_range(task, first, end);
}
void multiply(const product_task& task, std::size_t first, std::size_t end)
{
    run_range(task, first, end);
}
void invert(const inverse_task& task, std::size_t first, std::size_t end)
{
    run_range(task, first, end);
}

} // namespace gr::gpudsp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::gpudsp {

namespace {

HWY_EXPORT(detect);
HWY_EXPORT(multiply);
HWY_EXPORT(invert);

class cpu_matrices final : public matrix_kernels
{
public:
    explicit cpu_matrices(cpu_device& cpu) : d_pool(cpu.pool()) {}

    void run(const detection_task& task) override { share(task, HWY_DYNAMIC_DISPATCH(detect)); }
    void run(const product_task& task) override { share(task, HWY_DYNAMIC_DISPATCH(multiply)); }
    void run(const inverse_task& task) override { share(task, HWY_DYNAMIC_DISPATCH(invert)); }

private:
    template <class Task>
    void share(const Task& task, void (*run_range)(const Task&, std::size_t, std::size_t))
    {
        constexpr std::size_t piece = 256;
        const auto work = [&](std::size_t index, std::size_t) {
            run_range(task, index * piece, std::min((index + 1) * piece, task.count()));
        };
        d_pool.for_each(ceil_div(task.count(), piece), std::cref(work)); // A copy would allocate.
    }

    thread_pool& d_pool;
};

} // namespace

std::unique_ptr<matrix_kernels> matrix_kernels::make(cpu_device& cpu)
{
    return std::make_unique<cpu_matrices>(cpu);
}

} // namespace gr::gpudsp
#endif
