// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/fft_providers.h"

#include "core/arguments.h"
#include "core/cpu_device.h"

#include <dlfcn.h>
#include <fftw3.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace gr::gpudsp {

namespace {

/// Measuring pays on short transforms and is bounded in time; on long ones a single trial is slow.
constexpr std::size_t longest_measured = 65536;
constexpr double measuring_seconds = 0.4;

/// Which plan measures fastest is partly chance, and each rounds in its own way.
bool may_measure()
{
    const char* setting = std::getenv("GPUDSP_FFT_MEASURE");
    return setting == nullptr || std::string_view(setting) != "0";
}

std::mutex own_planner_mutex;
std::atomic<std::mutex*> planner_mutex{&own_planner_mutex};

fftwf_complex* raw(void* data) { return static_cast<fftwf_complex*>(data); }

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

/// FFTW's thread count is the whole process's, and GNU Radio leaves it as its last block set it.
/// Our own threads each run whole transforms, which FFTW's would slow down tenfold.
void plan_for_one_thread()
{
    void* threads = dlopen("libfftw3f_threads.so.3", RTLD_NOLOAD | RTLD_LAZY);
    if (threads == nullptr)
        return;
    const auto get = reinterpret_cast<int (*)()>(dlsym(threads, "fftwf_planner_nthreads"));
    const auto set = reinterpret_cast<void (*)(int)>(dlsym(threads, "fftwf_plan_with_nthreads"));
    if (get != nullptr && set != nullptr && get() > 1)
        set(1); // GNU Radio sets it anew for each of its own plans.
    dlclose(threads);
}

class fftw_transform final : public fft_plan
{
public:
    fftw_transform(fft_kind kind, fftwf_plan owned) : d_kind(kind), d_plan(owned, destroy) {}

    void run(void* in, void* out) const override
    {
        if (d_kind == fft_kind::real_forward)
            fftwf_execute_dft_r2c(d_plan.get(), static_cast<float*>(in), raw(out));
        else if (d_kind == fft_kind::real_inverse)
            fftwf_execute_dft_c2r(d_plan.get(), raw(in), static_cast<float*>(out));
        else
            fftwf_execute_dft(d_plan.get(), raw(in), raw(out));
    }

private:
    static void destroy(fftwf_plan owned)
    {
        const std::lock_guard destroying(*planner_mutex);
        fftwf_destroy_plan(owned);
    }

    fft_kind d_kind;
    std::shared_ptr<fftwf_plan_s> d_plan;
};

} // namespace

void share_fft_planner_mutex(std::mutex& mutex) { planner_mutex = &mutex; }

std::unique_ptr<fft_plan> plan_with_fftw(fft_kind kind, std::size_t size, std::size_t batch,
                                         fft_planning planning)
{
    cpu_device host(1);
    const auto in = host.allocate<cfloat>(size * batch);
    const auto out = host.allocate<cfloat>(size * batch);
    const auto attempt = [&](unsigned flags) {
        return plan(kind, static_cast<int>(size), static_cast<int>(batch), in.data(), out.data(),
                    flags);
    };

    std::unique_lock lock(*planner_mutex);
    plan_for_one_thread();
    fftwf_plan made = attempt(FFTW_MEASURE | FFTW_WISDOM_ONLY);
    if (made == nullptr && planning == fft_planning::measured && may_measure() &&
        size * batch <= longest_measured) {
        fftwf_set_timelimit(measuring_seconds);
        made = attempt(FFTW_MEASURE);
        fftwf_set_timelimit(FFTW_NO_TIMELIMIT);
    }
    if (made == nullptr)
        made = attempt(FFTW_ESTIMATE);
    lock.unlock();

    if (made == nullptr)
        throw std::runtime_error(text("gpudsp: FFTW has no plan for ", size, " points"));
    return std::make_unique<fftw_transform>(kind, made);
}

} // namespace gr::gpudsp
