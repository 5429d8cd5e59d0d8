// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/cycles.h>

#include "core/make_for_backend.h"
#include "core/numbers.h"

#include <cstdint>

namespace gr::gpudsp {

/// A run of frequency bins whose correlation with the rest of the spectrum is summed coherently.
struct cycle_band {
    int first, width;
    float inverse_variance; ///< Of that sum, for noise.
};

/// Where the cycle detector's tests lie. Bins count from the lowest frequency, and a cell is one
/// band at one shift: the distance to its partner bins, or if conjugate the sum of the two.
struct cycle_grid {
    /// The taper correlates bins this close, whatever the signal.
    static constexpr int guard = 10;
    /// Shifts over which a band's level is checked.
    static constexpr int segment = 256;

    int size;
    int fine_bands; ///< These tile the spectrum; then come bands 4, 16, ... times as wide.
    int all_bands;
    int lowest_bin; ///< Of those that are used.
    bool conjugate;

    GPUDSP_INLINE int fine_width() const { return size / fine_bands; }
    GPUDSP_INLINE int segments() const { return size / segment; }

    /// Whether a shift, modulo size, is clear of the taper's own correlation.
    GPUDSP_INLINE bool clear(int shift) const
    {
        return conjugate || (shift >= guard && shift <= size - guard);
    }

    /// The clear shifts of a segment.
    GPUDSP_INLINE int clear_in(int index) const
    {
        if (conjugate)
            return segment;
        return segment - (index == 0 ? guard : index == segments() - 1 ? guard - 1 : 0);
    }

    /// The partner of the band's middle bin. Shifts run up to 2 * size if conjugate.
    GPUDSP_INLINE int partner(const cycle_band& band, int shift) const
    {
        const int middle = band.first + band.width / 2;
        return conjugate ? shift - middle : middle + shift;
    }

    /// Whether the cell is a test: it is in the spectrum, and not another cell's mirror image.
    GPUDSP_INLINE bool tested(const cycle_band& band, int shift) const
    {
        const int other = partner(band, shift);
        return band.first >= lowest_bin && other >= band.first && other < size && clear(shift);
    }

    GPUDSP_INLINE int shifts() const { return conjugate ? 2 * size : size; }
};

struct cycle_layout {
    sample_format format;
    cycle_grid grid;
    std::vector<cycle_band> bands;
    /// [band][segment]: whether it holds a test, or adds to one of a wider band.
    std::vector<std::uint8_t> needed;
    std::vector<float> taper; ///< With every other sign turned, which centres the spectrum.
};

/// `config` is valid.
cycle_layout make_cycle_layout(const cycle_config& config);

/// What a report says about one shift.
struct shift_verdict {
    float ratio;    ///< The highest of its cells' sums, over the threshold.
    float strength; ///< The highest among those above the threshold.
};

class cycle_kernels
{
public:
    virtual ~cycle_kernels() = default;

    static std::unique_ptr<cycle_kernels> make(cpu_device& cpu, const cycle_layout& layout);
    static std::unique_ptr<cycle_kernels> make(cuda_device& gpu, const cycle_layout& layout);

    virtual std::size_t most_windows() const = 0;

    /// Each add() but the last before judge() takes a multiple of this many windows, which keeps
    /// the order of the additions fixed. It divides most_windows().
    virtual std::size_t window_multiple() const = 0;

    /// Adds each window's statistic, which for noise is exponential with mean 1, to every cell.
    virtual void add(const void* input, int windows) = 0;

    /// Writes a verdict for each shift.
    virtual void judge(double windows, double threshold, shift_verdict* verdicts) = 0;

    virtual void clear() = 0;
};

} // namespace gr::gpudsp
