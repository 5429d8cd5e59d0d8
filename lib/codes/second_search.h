// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/clean_stream.h"
#include "codes/packet_canceller.h"
#include "codes/packet_fitter.h"
#include "codes/window_search.h"

namespace gr::gpudsp {

inline float amplitude_of(const code_peak& peak) { return std::abs(peak.ru) / peak.rr; }

/// Successive interference cancellation: subtracts the strong packets that a search has found, and
/// searches what is left, until that holds no more strong ones. It keeps nothing of a stream.
class second_search
{
public:
    struct task {
        interval lags;   ///< Those whose packets are wanted.
        code_list codes; ///< To search for, in ascending order.
        sample_source samples;
        std::int64_t stream_end;
        float threshold;
    };

    /// It uses `search`, and changes its choice of codes.
    second_search(device& on, const search_plan& plan, const code_book& book,
                  const carrier_plan& carriers, window_search& search,
                  std::optional<packet_fitter>& fitter);

    /// A task reads so many samples before its first lag, and a packet more after its last.
    static std::int64_t reach(const fsk_signal& signal, const search_plan& plan);

    /// Whether the packet may hide others, and can be subtracted.
    bool is_strong(const code_peak& peak) const;

    /// Whether the two packets share any samples.
    bool overlap(const code_peak& a, const code_peak& b) const;

    /// Whether two peaks are those of one packet.
    bool are_one(const code_peak& a, const code_peak& b) const;

    /// `peaks` are what a search has found within a packet of the task's lags. This adds the
    /// packets that strong ones hid, and measures again those that they overlap, in any order.
    /// It returns whether there was a strong one, and has then waited for the back end.
    bool run(const task& job, std::vector<code_peak>& peaks);

    /// The samples of packets at the task's lags, without the `strong` ones, which begin within a
    /// packet of those. They lie in the back end's memory until the next call of this or of run().
    stream_view samples_without(const task& job, std::vector<code_peak> strong);

private:
    sample_span load(const task& job);
    interval samples_for(const task& job, const interval& lags) const;
    interval lags_under_subtracted() const;
    void subtract(const task& job, std::vector<code_peak> strong, const sample_span& work);
    bool excise_rest(const task& job, const sample_span& work);
    void subtract_weak(const task& job, std::vector<code_peak>& found, const interval& lags,
                       const sample_span& work);
    std::vector<code_peak> search_rest(const task& job, const sample_span& work);
    std::vector<code_peak> measure_again(const task& job, const sample_span& work);
    std::vector<code_peak> search(const task& job, const sample_span& work, const interval& wanted,
                                  const std::function<bool(const code_peak&)>& is_wanted);
    void fit(std::vector<code_peak>& peaks, const stream_view& samples);
    bool is_overlapped(const code_peak& peak) const;
    void merge(const task& job, const std::vector<code_peak>& found,
               std::vector<code_peak>& peaks) const;

    device& d_device;
    const search_plan& d_plan;
    const code_book& d_book;
    std::int64_t d_context; ///< Samples beside those that are excised, which that reads.
    window_search& d_search;
    std::optional<packet_fitter>& d_fitter;

    packet_canceller d_canceller;
    carrier_remover d_remover;
    buffer<cfloat> d_work, d_with_carriers;
    buffer<char> d_result;

    std::vector<packet_model> d_subtracted;
    bool d_has_carrier = false;                  ///< Under those.
    std::vector<buffer<kernel_complex>> d_spare; ///< The samples of earlier tasks' models.
};

} // namespace gr::gpudsp
