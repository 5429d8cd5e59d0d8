// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/sync_block.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

namespace gr::gpudsp {

/// The maxima of equal stretches of the bins from `first` up to `end`.
struct spectrum_strip {
    std::size_t first = 0, end = 0;
    std::vector<float> maxima;
};

/// The spectra of a short time, as one line of a waterfall. Times are in seconds from the first
/// spectrum, and run on where the stream's clock is set back.
struct waterfall_line {
    double begin = 0.0, end = 0.0;
    std::optional<double> gap; ///< When the stream last broke off, if it did since the line before.
    spectrum_strip band, detail;
};

/// What has arrived since the last take(). NaN stands for every value that is not finite.
struct collected_spectra {
    bool retuned = false;     ///< All that was taken before belongs to another axis.
    bool holds_reset = false; ///< Earlier holds are to be forgotten.
    std::uint64_t rows = 0;   ///< In `highest` and `lowest`, which mean nothing if it is 0.
    std::vector<float> latest, highest, lowest;
    std::optional<std::pair<double, double>> axis; ///< The first bin's frequency, and the step.
    std::optional<double> time;                    ///< When `latest` ends, by rx_time.
    /// The last is unfinished: it comes again as the first of the next take(), unless `retuned`.
    std::deque<waterfall_line> lines;
};

/// The part of qt.spectrum_sink that runs in the flowgraph. It needs neither Python nor the screen,
/// and its memory is bounded however seldom take() is called.
///
/// It takes in every row unless its writer has to wait for that. It then skips rows, so that the
/// writer loses only a few percent of its time. Any message on the port `reset` resets the holds.
class spectrum_collector : virtual public gr::sync_block
{
public:
    using sptr = std::shared_ptr<spectrum_collector>;

    /// The waterfall reaches `history` seconds back.
    static sptr make(std::int64_t bins, double history);

    /// Nothing if no row has been taken in since the last call. For one thread at a time.
    virtual std::optional<collected_spectra> take() = 0;

    virtual void reset_holds() = 0;

    /// The bins that later lines also keep as their `detail`, if that is finer than their `band`.
    virtual void set_detail(std::size_t first, std::size_t end) = 0;

    virtual std::uint64_t rows_skipped() const = 0;
};

} // namespace gr::gpudsp
