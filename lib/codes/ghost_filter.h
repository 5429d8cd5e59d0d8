// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include <map>
#include <set>

namespace gr::gpudsp {

/// A *ghost* is the cross-correlation peak that a packet gives another code, through bits that the
/// two share at some shift. The packet's own peak fits better, and with the two codes it predicts
/// the ghost's height. A second packet that overlaps the first leaves a significant rest, however
/// alike the codes are.
class ghost_filter
{
public:
    enum class correlated { d, samples };

    /// How far from its peak a packet's other paths may lie.
    static constexpr std::int64_t echo_bits = 10;

    /// `config` holds the codes that peaks index. No packet is longer than `longest` samples.
    ghost_filter(const code_search_config& config, std::int64_t longest, correlated input)
        : d_config(config), d_longest(longest), d_coherent(input == correlated::samples)
    {
    }

    void add(const code_peak& peak) { d_peaks.emplace(peak.lag, peak); }

    /// By the peaks added so far. `threshold` is the least score or significance of a peak.
    bool is_ghost(const code_peak& peak, double threshold);

    /// Whether what is left of a subtracted `packet`, or of its echoes, could give `peak`.
    bool may_be_left_of(const code_peak& packet, const code_peak& peak);

    /// Whether is_ghost() has ever found one for this code, which is then like some other.
    bool has_had_ghost(std::uint32_t code) const { return d_with_ghosts.count(code) != 0; }

    /// No later peak has a lag below this, once all lags below `searched` have been added.
    std::int64_t settled(std::int64_t searched) const { return searched - d_longest; }

    /// The peaks that are no ghosts, from the last call's settled() up to this one's.
    std::vector<code_peak> settle(std::int64_t searched, double threshold);

    /// Drops what only peaks below `lag` need.
    void pass(std::int64_t lag);

    /// Drops the peaks of a code that has changed.
    void forget(std::uint32_t code);

    void reset();

private:
    bool is_explained(const code_peak& peak, double threshold);
    std::optional<std::int64_t> likest_shift(const code_peak& source, const code_peak& peak,
                                             double least);
    double gain(const code_peak& peak) const;
    double strength(const code_peak& peak) const;
    bool beats(const code_peak& peak, const code_peak& other) const;
    const std::vector<std::uint8_t>& bits_of(std::uint32_t code);
    double bits_between(const code_peak& first, const code_peak& second) const;
    double share_explained(const code_peak& peak, const code_peak& source, double agreed);
    double significance_from(const code_peak& peak, const code_peak& source, double agreed,
                             double own_mean);
    double correlation(const code_peak& first, const code_peak& second);
    double projection(const code_peak& peak) const;
    bool stands_out(const code_peak& peak, const code_peak& source,
                    const code_peak* also = nullptr);

    static constexpr std::int64_t nothing_settled = -(std::int64_t{1} << 62);

    const code_search_config& d_config;
    std::int64_t d_longest;
    bool d_coherent;
    std::multimap<std::int64_t, code_peak> d_peaks;            ///< By lag.
    std::map<std::uint32_t, std::vector<std::uint8_t>> d_bits; ///< As d shows them for PSK.
    std::set<std::uint32_t> d_with_ghosts;
    std::int64_t d_settled = nothing_settled;
};

} // namespace gr::gpudsp
