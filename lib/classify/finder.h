// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "classify/bands.h"
#include "classify/bursts.h"

namespace gr::gpudsp::classify {

/// One signal alone: centred, at about three samples to its bandwidth, with a power of 1.
struct isolated {
    series samples;
    double rate = 1;  ///< Its samples to one of the stream's.
    double width = 0; ///< Its band, in cycles a sample of its own.
    double snr = 0;   ///< In the band that was kept, as a ratio.

    /// If `samples` are only the middle of its time: a part of its band over a longer time, at two
    /// samples to that part's width and with a power of 1.
    series strip{};
    double strip_rate = 1;
};

/// The most samples of an isolated signal, and of its strip.
constexpr std::size_t most_isolated = 49152;

enum class presence {
    burst,
    steady,
    intermittent, ///< It comes and goes within one transmission, as speech or an idle cell does.
    filling       ///< Steady and most of the band wide, unless it is only the shape of the noise.
};

/// What a signal's magnitude does.
enum class envelope {
    level,  ///< It keeps near one value, or the signal has a carrier.
    keyed,  ///< It is at one value or off.
    noisy,  ///< It is like that of noise, or too short to tell.
    ragged, ///< It is like that of noise whose power changes.
};

/// Something above the noise floor. Whether it is a signal is for the model to say.
struct candidate {
    presence kind = presence::burst;
    span time;
    band place;
    double power = 0; ///< Full scale is 1.
    isolated signal;
    double noise = 0; ///< The density under it, in the units of `power`.
    envelope shape = envelope::noisy;
    double duty = 1;         ///< The share of its time for which a keyed signal is on.
    bool has_offset = false; ///< The constant at 0 Hz is its carrier.

    double height() const { return power / duty; }

    /// About the number of independent samples in it.
    double looks() const { return place.width() * time.size(); }
    bool has_own_envelope() const { return shape == envelope::level || shape == envelope::keyed; }
};

inline bool lists_offset(const std::vector<candidate>& all)
{
    return std::any_of(all.begin(), all.end(), std::mem_fn(&candidate::has_offset));
}

/// Finds and isolates what a segment of the stream holds.
class finder
{
public:
    using sink = std::function<void(candidate)>;

    finder(std::size_t fft_size, std::size_t longest, bool real_input,
           const engine_options& options);

    device& backend() const { return *d_device; }
    band range() const { return d_range; }

    /// Hands over one candidate for each transmission in `stored`, which lies in the back end's
    /// memory. If a sample is not finite, it hands over none and returns false.
    bool run(const void* stored, sample_format format, std::size_t count, const sink& found);

    /// The same from the host. Samples that are not finite count as 0.
    void run(series samples, const sink& found);

    /// The power of the constant that the last run took for the receiver's offset, if that stood
    /// out of the spectrogram as a carrier would. Otherwise 0.
    double offset_power() const { return d_offset_power; }

private:
    std::size_t d_fft_size;
    band d_range;
    double d_offset_power = 0;
    std::unique_ptr<device> d_device;
    segment d_segment;
    slicer d_slices;
    spectrograph d_spectrograph;
};

} // namespace gr::gpudsp::classify
