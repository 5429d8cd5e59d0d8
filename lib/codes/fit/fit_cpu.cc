// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/fit/packet_fit.h"
#include "dsp/simd.h"

#include <numeric>

namespace gr::gpudsp {

namespace {

struct one_thread {
    template <class Work>
    static void each(int count, Work work)
    {
        for (int i = 0; i < count; ++i)
            work(i);
    }

    template <class Work>
    static void once(Work work)
    {
        work();
    }

    template <class Term>
    static auto sum(int count, Term term)
    {
        decltype(term(0)) total{};
        for (int i = 0; i < count; ++i) {
            const auto one = term(i);
            std::transform(std::begin(one.of), std::end(one.of), total.of, total.of, std::plus());
        }
        return total;
    }

    template <class TermOf, class Keep>
    static void tabulate(int rows, int count, TermOf term_of, Keep keep)
    {
        for (int row = 0; row < rows; ++row) {
            const auto term = term_of(row);
            double even = 0, odd = 0;
            for (int i = 0; i < count; i += 2) {
                even += term(i);
                odd += term(i + 1);
            }
            keep(row, even + odd);
        }
    }

    template <class Term, int Count>
    static void sums(const chunking& chunks, Term term, terms<float, Count>* out)
    {
        // Sums kept apart for neighbouring terms vectorise.
        constexpr int lanes = 16;
        for (int k = 0; k < chunks.count; ++k) {
            float parts[Count][lanes] = {};
            const int end = chunks.begin(k + 1);
            for (int first = chunks.begin(k); first < end; first += lanes)
                for (int lane = 0; lane < std::min(lanes, end - first); ++lane) {
                    const terms<float, Count> one = term(first + lane);
                    for (int i = 0; i < Count; ++i)
                        parts[i][lane] += one.of[i];
                }
            for (int i = 0; i < Count; ++i)
                out[k].of[i] = std::accumulate(parts[i], parts[i] + lanes, 0.0F);
        }
    }

    static void correlate(const kernel_complex* a, const kernel_complex* b, const chunking& chunks,
                          int lags, kernel_complex* out)
    {
        const int longest = ceil_div(chunks.length, chunks.count);
        std::vector<float> real(2 * longest + simd::padding), imaginary(real.size());
        for (int k = 0; k < chunks.count; ++k) {
            const int first = chunks.begin(k), count = chunks.begin(k + 1) - first;
            for (int n = 0; n < count; ++n) {
                real[2 * n] = real[2 * n + 1] = b[first + n].x;
                imaginary[2 * n] = imaginary[2 * n + 1] = -b[first + n].y;
            }
            simd::convolve(reinterpret_cast<const cfloat*>(a + first),
                           {real.data(), imaginary.data(), static_cast<std::size_t>(count)}, 1,
                           reinterpret_cast<cfloat*>(out + k * lags), lags);
        }
    }
};

/// A thread to a packet.
class cpu_fit final : public fit_kernels
{
public:
    cpu_fit(cpu_device& cpu, const fit_plan& plan) : d_cpu(cpu), d_rooms(cpu.pool().size())
    {
        for (std::size_t worker = 0; worker < d_rooms.size(); ++worker)
            d_scratch.push_back(cpu.allocate<kernel_complex>(plan.scratch_size()));
    }

    void run(const fit_job& job) override
    {
        d_cpu.pool().for_each(*job.count, [&](std::size_t index, std::size_t worker) {
            packet_fit<one_thread>::run(job, index, d_rooms[worker], d_scratch[worker].data());
        });
    }

private:
    cpu_device& d_cpu;
    std::vector<fit_room> d_rooms;
    std::vector<buffer<kernel_complex>> d_scratch;
};

} // namespace

std::unique_ptr<fit_kernels> fit_kernels::make(cpu_device& cpu, const fit_plan& plan)
{
    return std::make_unique<cpu_fit>(cpu, plan);
}

} // namespace gr::gpudsp
