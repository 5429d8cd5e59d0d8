// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/code_book.h"
#include "codes/demodulator.h"

namespace gr::gpudsp {

class side_queue;

enum class search_input { samples, demodulated };

/// Samples, or d and u, in the back end's memory. What lies outside `held` counts as 0.
struct held_input {
    std::array<const void*, max_inputs> data;
    interval held;
    dc_view dc{};         ///< Of samples.
    bool decoded = false; ///< The samples are cf32, whatever the signal's format.
};

/// Searches a row of windows for chosen codes: lays out d and u, correlates at the coarse rate,
/// and refines the best lags at the full rate. Window w covers a hop of lags, or the plan's cells
/// if those are fewer, from `first_lag + w * hop` on. It keeps nothing of a stream.
class window_search
{
public:
    /// It knows the codes that the book holds now. Given `aside`, the peaks are picked and refined
    /// there, and the caller orders what reads a result or changes the book after that.
    window_search(device& on, const search_plan& plan, const code_book& book, search_input input,
                  side_queue* aside = nullptr);

    /// Gets to know codes that are new in the book.
    void learn(const code_list& codes);

    /// From now on, each window is searched for all of `codes`, which are in ascending order.
    void choose(const code_list& codes);

    /// From now on, window w is searched for the best peaks of codes[w].
    void choose_one_each(const code_list& codes);

    /// Allocates what run() would for this many windows of the present choice.
    void reserve(std::size_t windows);

    std::size_t segments_in_window() const { return d_segment_count; }

    /// What those windows read of d, and of the input.
    interval extent(std::int64_t first_lag, std::size_t windows) const;
    interval inputs_for(std::int64_t first_lag, std::size_t windows) const;

    /// A result is a peak_counts followed by peaks. This much holds those of every carrier.
    std::size_t result_bytes(std::size_t windows) const;
    void clear(void* result);
    static std::vector<code_peak> peaks_in(const void* result);

    /// The peaks of a result in the back end's memory. This waits for the back end.
    std::vector<code_peak> download(const buffer<char>& result) const;

    /// Makes a result of these peaks. This waits too.
    void upload(const std::vector<code_peak>& peaks, buffer<char>& result) const;

    /// Queues the search at one of the plan's carriers, which adds to `result`. Throws
    /// std::logic_error for more windows than the plan or the choice has, or none in the input.
    void run(const held_input& input, std::int64_t first_lag, std::size_t windows,
             std::size_t carrier, float threshold, void* result);

private:
    /// What picking and refining read. Beside a side queue, two runs take turns.
    struct workspace {
        std::array<buffer<float>, 2> streams; ///< d and u
        buffer<moments<float>> within_cell;
        buffer<moments<double>> before_cell;
        buffer<std::uint32_t> cell_peaks;
        std::unique_ptr<event> unused;
    };

    void wait_for_side() const;
    void add_levels(std::uint32_t code, cfloat unit, std::vector<cfloat>& points) const;
    void store_choice(const std::vector<segment>& segments, const code_list& templates);
    void lay_out(const held_input& input, const interval& wanted, std::size_t carrier,
                 const workspace& own);

    device& d_device;
    side_queue* d_aside;
    device& d_finding; ///< The side queue's, or else the same.
    const search_plan& d_plan;
    const code_book& d_book;
    std::unique_ptr<correlator_bank> d_bank; ///< Two codes to a template.
    std::size_t d_template_room;
    std::unique_ptr<search_kernels> d_kernels, d_finder;
    std::vector<demodulator> d_demodulators; ///< One for each carrier.

    code_list d_choice; ///< What choose() has stored, if that still holds.
    template_choice d_chosen;
    std::size_t d_segment_count = 0;
    std::size_t d_most_windows = 0; ///< That the choice serves.
    buffer<std::uint32_t> d_templates;
    buffer<segment> d_segments;

    buffer<float> d_taps;
    buffer<cfloat> d_coarse;
    std::vector<workspace> d_workspaces;
    std::size_t d_runs = 0;
    buffer<candidate> d_candidates;
};

} // namespace gr::gpudsp
