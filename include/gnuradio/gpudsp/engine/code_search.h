// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/fsk.h>

#include <complex>
#include <optional>

namespace gr::gpudsp {

struct named_code {
    std::string name;
    std::vector<std::uint8_t> bits; ///< 8 to 32768 values, each 0 or 1.

    /// The packet as it was recorded, at baseband. If empty, it is made from the bits.
    std::vector<std::complex<float>> waveform{};
};

/// The bits and the waveform of the one strong packet in `count` samples of host memory.
/// Throws std::invalid_argument if there is none that fits `signal`.
named_code cut_template(const std::string& name, const fsk_signal& signal, const void* samples,
                        std::size_t count);

enum class refinement {
    plain,    ///< The arrival comes from d.
    coherent, ///< It comes from the samples and the complex replica, beside any echoes.
};

/// Throws std::invalid_argument, naming `owner`, for anything but plain and coherent.
refinement parse_refinement(const std::string& name, const std::string& owner);

struct code_search_config {
    std::vector<named_code> codes; ///< 1 to 65536, of any mix of lengths.
    fsk_signal signal;
    double false_alarm_rate = 1e-4;           ///< For each code, per second.
    std::optional<double> threshold;          ///< A correlation coefficient, in place of the rate.
    refinement refine = refinement::coherent; ///< A search of d and u is always plain.

    /// Hz by which a carrier may miss its offset. Without it, one carrier is demodulated for each
    /// offset.
    std::optional<double> max_offset{};
    std::vector<double> other_offsets{}; ///< Hz. Each code is sought at these and at signal.offset.

    /// Bits of the longest code that may be added later, if `codes` has none as long. With this,
    /// `codes` may be empty.
    std::size_t longest_code = 0;
};

/// A packet as its complex replica measures it. A `sigma` is a standard error.
struct coherent_fit {
    /// Samples from the peak's lag to the first path. This times the middle: it is the start of a
    /// packet at the ideal bit rate with the same middle.
    double delay = 0;
    double frequency = 0; ///< Hz from the peak's carrier.
    float sigma = 0;      ///< Of the delay.
    float amplitude = 0;  ///< Of all paths together.
    float snr = 0;        ///< Amplitude squared, over the noise power in one sample.
    float length = 0;     ///< Samples in the ideal packet.
    float rate_error = 0, rate_sigma = 0;           ///< The part by which the bits are too fast.
    float deviation_error = 0, deviation_sigma = 0; ///< The same for a bit's change of phase.
    std::uint8_t paths = 0;                         ///< 0 if d gives a better time than the delay.
    bool valid = false;
};

/// Where a code's replica r fits the demodulated streams d and u best, and the sums there. A packet
/// that only a tracker's coherent look has found has a fit, a score as `rd`, and no significance.
struct code_peak {
    std::int64_t lag = 0;      ///< The sample nearest to the start of the first bit.
    std::uint32_t code = 0;    ///< Index into the codes.
    std::int32_t polarity = 1; ///< -1 if the tones are swapped.
    double rd_before = 0, rd = 0, rd_after = 0; ///< Sum of r d at lag - 1, lag and lag + 1.
    float rr = 0, dd = 0, ru = 0;               ///< Sums of r r, d d and r u at the lag.
    float slope_variance = 0; ///< Variance that noise gives to (rd_after - rd_before) / 2.
    float significance = 0;   ///< Standard deviations above what an unrelated code would give.
    float prominence = 0;     ///< The packet's power in u, over that of the quiet around it.
    double carrier = 0;       ///< Hz from signal.offset to where d was demodulated.
    coherent_fit fit{};
};

struct peak_batch {
    std::vector<code_peak> peaks; ///< One for each packet, in order of lag. May be empty.
    std::int64_t settled = 0;     ///< No later batch holds a lag below this.
};

class peak_engine : public engine<peak_batch>
{
public:
    /// Takes a new false_alarm_rate or threshold from a configuration that is otherwise the
    /// engine's own, for all that is not yet searched. Any thread may call this.
    virtual void set_criterion(const code_search_config& config) = 0;

    /// Changes the codes for all that is not yet searched, with no break for the other codes.
    /// Peaks of a removed code that are not yet collected are dropped. Any thread may call these.
    /// A wrong name or code throws std::invalid_argument, and changes nothing.
    virtual void add_code(named_code code) = 0;
    virtual void remove_code(const std::string& name) = 0;

    /// The configuration with all changes so far. Any thread may call this.
    virtual code_search_config config() const = 0;

    /// The configuration whose codes the collected peaks index. A removed code leaves an empty
    /// place in it. It holds until the next submit(), collect() or wait().
    virtual const code_search_config& indexed_config() const = 0;
};

/// Searches the two float streams d and u that a demodulator made from `config.signal`.
std::unique_ptr<peak_engine> make_code_correlator(const code_search_config& config,
                                                  const engine_options& options = {});

/// Demodulates samples and searches them, with d and u never leaving the back end.
std::unique_ptr<peak_engine> make_fsk_search(const code_search_config& config,
                                             const engine_options& options = {});

} // namespace gr::gpudsp
