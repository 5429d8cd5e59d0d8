// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/code_search.h>

#include "codes/channel_fit.h"
#include "dsp/host_fft.h"
#include "dsp/interval.h"

#include <optional>

namespace gr::gpudsp {

/// Samples of the positions `held`, in the back end's memory.
struct sample_span {
    cfloat* data;
    interval held;

    cfloat* at(std::int64_t position) const { return data + (position - held.begin); }
};

/// A packet as it was received.
struct packet_model {
    code_peak peak;
    buffer<kernel_complex> samples{}; ///< Of `covered`, in the back end's memory.
    interval covered{};

    double delay = 0;     ///< Samples by which the packet's middle is later than the peak says.
    double stretch = 0;   ///< By which its bits are too long, as a fraction.
    double frequency = 0; ///< Cycles a sample.
    double excess = 0;    ///< Of its deviation, as a fraction.

    /// Its gain changes so fast that the model takes a good part of other packets along.
    bool is_restless = false;
    bool is_calmed = false; ///< The next fit lets the gain change only slowly.
};

/// Subtracts packets whose bits are known.
///
/// The replica is given the packet's carrier, bit rate and deviation. It then passes a channel
/// that reaches up to 8 bits to either side and holds for the whole packet, and a gain that follows
/// the packet's phase and amplitude as fast as they change.
class packet_canceller
{
public:
    packet_canceller(device& on, const fsk_signal& signal, std::size_t longest_bits);

    /// Samples before and after a packet that its model may cover.
    static std::int64_t reach(const fsk_signal& signal, std::size_t longest_bits);

    /// Whether the packet's waveform is known, and long enough to fit a channel to.
    static bool suits(const fsk_signal& signal, const named_code& code, const code_peak& peak);

    /// For the `samples` of any packet.
    buffer<kernel_complex> room_for_model() const;

    /// Fits the model of `packet.peak`, and subtracts it. This waits for the back end.
    void subtract(packet_model& packet, const named_code& code, const sample_span& from);

    /// Fits a model that has been subtracted again, as is worth it once others have been too.
    void refit(packet_model& packet, const named_code& code, const sample_span& from);

    /// Adds the model with this sign.
    void add(const packet_model& packet, float sign, const sample_span& to);

private:
    /// Lengths in values, which are sums of `step` samples.
    struct layout {
        layout(const fsk_signal& signal, std::size_t longest_bits);

        int step;
        int bit, chunk;
        int reach;  ///< Of the channel's taps.
        int margin; ///< Around a packet, for its echoes and its drift.
        int pad;    ///< Around that, for the correlations to read.
    };

    int values_for(std::size_t bits) const;
    void begin(const packet_model& packet, const named_code& code);
    void make_replica(const packet_model& packet);
    void mix_down(const packet_model& packet, const sample_span& from);
    std::vector<cfloat> correlate(const kernel_complex* a, const kernel_complex* b, int length,
                                  int chunk, int first_lag, int lags);
    chunk_correlations correlate_received();
    std::vector<cdouble> autocorrelation();
    bool start_from_fit(packet_model& packet) const;
    double frequency_error();
    void move(packet_model& packet, const path_line& by) const;
    bool correct(packet_model& packet, const channel_fit& fit) const;
    void fit_and_subtract(packet_model& packet, const sample_span& from, chunk_correlations sums);
    void make_model(packet_model& packet, const std::vector<cfloat>& taps);

    device& d_device;
    fsk_signal d_signal;
    layout d_layout;
    host_fft d_spectrum;

    // Of the packet at hand.
    int d_values = 0; ///< That its model covers.
    int d_length = 0; ///< Of its waveform; 0 if the balance gives it.
    std::vector<float> d_balance;

    buffer<float> d_stored_balance;
    buffer<kernel_complex> d_waveform, d_sent, d_sent_values, d_carrier, d_received;
    buffer<kernel_complex> d_received_values, d_sums, d_taps;
};

} // namespace gr::gpudsp
