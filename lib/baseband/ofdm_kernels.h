// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/ofdm.h>

#include "baseband/ports.h"
#include "core/make_for_backend.h"

#include <cmath>

namespace gr::gpudsp {

/// Where symbols and subcarriers lie, by 3GPP TS 36.211, section 6.12. Symbols count from the
/// beginning of a subframe.
struct ofdm_layout {
    explicit ofdm_layout(const ofdm_config& valid)
        : size(valid.fft_size), subcarriers(valid.subcarriers), antennas(valid.antennas),
          slot_symbols(valid.subframe_symbols() / 2),
          prefix(size * (valid.prefix == cyclic_prefix::normal ? 144 : 512) / 2048),
          scale(static_cast<float>(1 / std::sqrt(size)))
    {
    }

    int size, subcarriers, antennas, slot_symbols;
    int prefix; ///< A slot's first symbol also takes what the others leave of it.
    float scale;

    GPUDSP_INLINE int slot_samples() const { return 15 * size / 2; }

    /// Samples in the first `symbols` symbols.
    GPUDSP_INLINE std::size_t samples_in(std::size_t symbols) const
    {
        return ceil_div<std::size_t>(symbols, slot_symbols) * slot_samples() -
               (slot_symbols - symbols % slot_symbols) % slot_symbols * (size + prefix);
    }

    /// Whole symbols in the first `samples` samples.
    std::size_t symbols_in(std::size_t samples) const
    {
        std::size_t symbols = samples / slot_samples() * slot_symbols;
        while (samples_in(symbols + 1) <= samples)
            ++symbols;
        return symbols;
    }

    GPUDSP_INLINE int bin_of(int subcarrier) const
    {
        const int half = subcarriers / 2;
        return subcarrier < half ? size - half + subcarrier : subcarrier - half + 1;
    }

    /// -1 for an empty bin.
    GPUDSP_INLINE int subcarrier_of(int bin) const
    {
        const int half = subcarriers / 2;
        return bin >= size - half        ? bin - size + half
               : bin >= 1 && bin <= half ? bin + half - 1
                                         : -1;
    }
};

class ofdm_kernels
{
public:
    virtual ~ofdm_kernels() = default;

    virtual void demodulate(const ports<const char>& samples, const ports<cfloat>& grid,
                            std::size_t symbols) = 0;
    virtual void modulate(const ports<const cfloat>& grid, const ports<cfloat>& samples,
                          std::size_t symbols) = 0;

    /// A call may have any number of symbols, but is fastest from `batch` up.
    static std::unique_ptr<ofdm_kernels> make(cpu_device& cpu, const ofdm_config& valid,
                                              std::size_t batch);
    static std::unique_ptr<ofdm_kernels> make(cuda_device& gpu, const ofdm_config& valid,
                                              std::size_t batch);
};

/// Subframes that are worth taking at once.
inline std::size_t subframes_in_batch(const ofdm_config& valid, const device& on)
{
    return ceil_div<std::size_t>(on.is_gpu() ? 1 << 20 : 1 << 16,
                                 static_cast<std::size_t>(valid.subframe_samples()) *
                                     valid.antennas);
}

} // namespace gr::gpudsp
