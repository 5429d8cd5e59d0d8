// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace gr::gpudsp {

/// Where an engine runs.
struct engine_options {
    std::string backend = "auto";   ///< auto, cpu, cuda or cuda:N
    int threads = 1;                ///< CPU threads, 1 to 256. A GPU ignores it.
    bool results_on_device = false; ///< Leave rows of results in the back end's own memory.
};

struct backend_info {
    std::string name;         ///< cpu or cuda:N
    std::string description;  ///< The processor, in words.
    std::size_t memory_bytes; ///< 0 for the CPU.
};

/// The CPU, then every usable GPU.
std::vector<backend_info> available_backends();

/// Why no GPU can be used, or an empty string if one can.
std::string cuda_unavailable_reason();

/// Turns a request into "cpu" or "cuda:N". Throws std::invalid_argument for a malformed name and
/// std::runtime_error for a GPU that is not there.
std::string resolve_backend(const std::string& request);

/// Page-locks host memory for as long as the result lives, so that a GPU reads it by DMA.
/// Several holders may pin the same region. Null if the back end has no use for it or the system
/// refuses; copies then go through the driver's staging buffers.
std::shared_ptr<void> pin_host_memory(const std::string& backend, const void* data,
                                      std::size_t bytes);

/// The libraries that can do the CPU's transforms: "fftw", and "mkl" if it was built in and loads.
std::vector<std::string> fft_providers();

/// Chooses the library for engines that are made from now on, and returns the one before. The first
/// is that in the environment variable GPUDSP_FFT, or "fftw". Throws if it cannot be used.
std::string set_fft_provider(const std::string& name);

/// FFTW's planner is not thread-safe. A program that plans elsewhere too names its lock here.
void share_fft_planner_mutex(std::mutex& mutex);

} // namespace gr::gpudsp
