// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codes/tracker/hidden_packets.h"
#include "codes/tracker/transmitters.h"

namespace gr::gpudsp {

/// Coherent looks, for packets that the demodulator does not show. A strong packet over one may be
/// found only by a later task, so each look is kept to be made again without it.
class faint_looks
{
public:
    /// Without a fitter, or where scores decide, it finds nothing.
    faint_looks(const tracker_plan& plan, const code_book& book, clean_ring& samples,
                hidden_packets& hidden, std::optional<packet_fitter>& fitter);

    /// Learns from a packet of any kind of task.
    void hear(const code_peak& peak);

    /// At most one peak for each look. The ring holds `held`. This waits for the back end.
    std::vector<code_peak> make(const std::vector<look>& looks, const interval& held,
                                float threshold);

    /// The same for the earlier looks over which further strong packets have been found.
    std::vector<code_peak> repeat(const interval& held, float threshold);

    /// Looks whose predictions lie below this lag are not repeated.
    void pass(std::int64_t lag) { d_made.erase(d_made.begin(), d_made.lower_bound(lag)); }

    /// Drops what is known of codes that have changed.
    void forget(const code_list& codes);

    /// Forgets the stream.
    void reset() { d_made.clear(); }

private:
    struct attempt {
        code_peak expected;
        transmitter_prior prior;
        std::int64_t reach;
        bool may_have_jumped;       ///< Other carriers are tried if the last one fails.
        double share_left = 1;      ///< Of the look's chance of a false alarm.
        std::size_t subtracted = 0; ///< Strong packets, when it was last made.

        interval lags() const { return {expected.lag - reach, expected.lag + reach}; }
    };

    void drop(const code_peak& packet);
    static double spend(attempt& one, double part);
    faint_look look_for(const attempt& one, double share, float threshold) const;
    std::vector<faint_look> on_other_carriers(attempt& one, float threshold) const;
    std::vector<code_peak> look_in_the_clear(const std::vector<attempt*>& looks, float threshold);
    void look_aside(const std::vector<attempt*>& looks, const std::vector<code_peak>& expected,
                    const stream_view& samples, const dc_view& dc, float threshold,
                    std::vector<code_peak>& peaks);
    void look_under(attempt& one, const interval& held, float threshold,
                    std::vector<code_peak>& found);
    void finish(std::vector<code_peak>& peaks, const interval& held) const;

    const tracker_plan& d_plan;
    const code_book& d_book;
    clean_ring& d_samples;
    hidden_packets& d_hidden;
    std::optional<packet_fitter>& d_fitter;
    transmitters d_transmitters;
    std::multimap<std::int64_t, attempt> d_made; ///< By the predicted lag.
};

} // namespace gr::gpudsp
