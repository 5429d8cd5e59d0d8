// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace gr::gpudsp {

/// A spectral line of a real series.
struct series_line {
    double frequency; ///< Cycles a sample.
    double step;      ///< Between the bins in which it was found.
    double ratio;     ///< Of its statistic to the threshold.
    double contrast;  ///< Its power over that of the bins beside it.
    double depth;     ///< Its amplitude over the series' mean.
};

/// The running sums of a power spectrum, which give the level around any bin.
class continuum
{
public:
    continuum(const float* power, std::size_t bins);

    /// The mean of the bins from `first` up to `end`, of which one at least must exist.
    double mean(std::size_t first, std::size_t end) const;

private:
    std::vector<double> d_sums;
};

/// The lines of `series` below `highest` cycles a sample. A smooth spectrum gives `false_alarms` of
/// them at most, on average.
///
/// The series is cut into segments of several lengths, since a clock may drift or start anew with
/// each burst, and a line is listed for each length that shows it. Segments count by how far
/// `power`, which is as long as the series, rises in them.
std::vector<series_line> find_lines(const std::vector<float>& series,
                                    const std::vector<float>& power, double highest,
                                    double false_alarms);

/// The rate of pulses in `series` that are a few samples long.
/// All harmonics count, so it needs far fewer periods than a line does. `ratio`, `contrast` and
/// `depth` are those of their mean power.
std::optional<series_line> find_comb(const std::vector<float>& series, double false_alarms);

} // namespace gr::gpudsp
