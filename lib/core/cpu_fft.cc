// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_fft.h"

#include "core/arguments.h"
#include "core/cpu_device.h"

#include <fftw3.h>

#include <atomic>
#include <mutex>

namespace gr::gpudsp {

namespace {

/// Measuring pays on short transforms and is bounded in time; on long ones a single trial is slow.
constexpr std::size_t longest_measured = 65536;
constexpr double measuring_seconds = 0.4;

std::mutex own_planner_mutex;
std::atomic<std::mutex*> planner_mutex{&own_planner_mutex};

fftwf_complex* raw(const cfloat* data)
{
    return reinterpret_cast<fftwf_complex*>(const_cast<cfloat*>(data));
}

fftwf_plan plan(fft_kind kind, int size, int batch, cfloat* in, cfloat* out, unsigned flags)
{
    const int bins = size / 2 + 1;
    if (kind == fft_kind::real_forward)
        return fftwf_plan_many_dft_r2c(1, &size, batch, reinterpret_cast<float*>(in), nullptr, 1,
                                       size, raw(out), nullptr, 1, bins, flags);
    if (kind == fft_kind::real_inverse)
        return fftwf_plan_many_dft_c2r(1, &size, batch, raw(in), nullptr, 1, bins,
                                       reinterpret_cast<float*>(out), nullptr, 1, size, flags);
    return fftwf_plan_many_dft(1, &size, batch, raw(in), nullptr, 1, size, raw(out), nullptr, 1,
                               size, kind == fft_kind::forward ? FFTW_FORWARD : FFTW_BACKWARD,
                               flags);
}

} // namespace

void share_fft_planner_mutex(std::mutex& mutex) { planner_mutex = &mutex; }

cpu_fft::cpu_fft(fft_kind kind, std::size_t size, std::size_t batch, fft_planning planning)
{
    cpu_device host(1);
    const auto in = host.allocate<cfloat>(size * batch);
    const auto out = host.allocate<cfloat>(size * batch);
    const auto attempt = [&](unsigned flags) {
        return plan(kind, static_cast<int>(size), static_cast<int>(batch), in.data(), out.data(),
                    flags);
    };

    std::unique_lock lock(*planner_mutex);
    fftwf_plan made = attempt(FFTW_MEASURE | FFTW_WISDOM_ONLY);
    if (made == nullptr && planning == fft_planning::measured && size * batch <= longest_measured) {
        fftwf_set_timelimit(measuring_seconds);
        made = attempt(FFTW_MEASURE);
        fftwf_set_timelimit(FFTW_NO_TIMELIMIT);
    }
    if (made == nullptr)
        made = attempt(FFTW_ESTIMATE);
    lock.unlock();

    if (made == nullptr)
        throw std::runtime_error(text("gpudsp: FFTW has no plan for ", size, " points"));
    d_plan.reset(made, [](fftwf_plan owned) {
        const std::lock_guard destroying(*planner_mutex);
        fftwf_destroy_plan(owned);
    });
}

void cpu_fft::run(const cfloat* in, cfloat* out) const
{
    fftwf_execute_dft(d_plan.get(), raw(in), raw(out));
}

void cpu_fft::run(const float* in, cfloat* out) const
{
    fftwf_execute_dft_r2c(d_plan.get(), const_cast<float*>(in), raw(out));
}

void cpu_fft::run(cfloat* in, float* out) const
{
    fftwf_execute_dft_c2r(d_plan.get(), raw(in), out);
}

} // namespace gr::gpudsp
