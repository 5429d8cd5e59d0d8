// SPDX-License-Identifier: GPL-3.0-or-later
// Steps that are private to their engines, for benchmarks that time them alone.
#pragma once

#include <complex>
#include <functional>
#include <vector>

namespace gr::gpudsp {

class device;

/// Transforms `x` with the CPU's FFT library at each call, and returns where the bins are.
std::function<const std::complex<float>*()> plan_cpu_fft(const std::vector<std::complex<float>>& x);

/// For each scrambling code, where its frame starts, in frames, and its squared score.
using umts_peaks = std::vector<std::pair<double, double>>;

/// The UMTS search at one frequency, of samples in the memory of `on`, which must outlive it.
std::function<umts_peaks(const std::complex<float>* samples, std::size_t count)>
plan_umts_frame_search(device& on, double sample_rate);

} // namespace gr::gpudsp
