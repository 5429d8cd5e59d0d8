// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "blocks/adapter/neighbours.h"
#include "blocks/adapter/radio_follower.h"

#include <gnuradio/logger.h>

#include <deque>
#include <vector>

namespace gr::gpudsp {

/// Joins a block's inputs into one stream, which holds the instants that all of them have.
///
/// An input that is behind another by its rx_time tags is discarded until they meet. One without
/// rx_time keeps step with the first input; a first input without it is taken to be unbroken. The
/// stream has the first input's tags, with rx_time stated again wherever that input was cut.
/// A delay on the way to an input is deliberate, and is not aligned away.
///
/// Each input counts its own items. A *position* counts the samples of the joined stream.
class input_aligner
{
public:
    /// What the stream's tags do not tell of a place where the inputs were compared.
    struct seam {
        bool gap = false, retune = false; ///< On an input other than the first.
        std::uint64_t dropped = 0;        ///< From the earliest input's start to the stream's.
        std::uint64_t before_first = 0;   ///< Those of them before the first input's start.
    };

    explicit input_aligner(gr::logger& log) : d_log(log) {}

    void restart(std::size_t inputs, double sample_rate);
    void set_sample_rate(double sample_rate);

    /// The input's samples and their tags have been delayed by this many samples.
    void set_delay(std::size_t port, double samples) { d_inputs[port].delay = samples; }

    /// Items of an input that have gone back to GNU Radio, and that have been seen.
    std::uint64_t consumed(std::size_t port) const { return d_inputs[port].consumed; }
    std::uint64_t arrived(std::size_t port) const { return d_inputs[port].arrived; }

    /// Where `position` lies in an input's buffer, which may be beyond what has arrived.
    std::uint64_t index_of(std::size_t port, std::uint64_t position) const
    {
        return position + d_inputs[port].discarded - consumed(port);
    }

    /// Items in an input's buffer before `position`.
    std::uint64_t held(std::size_t port, std::uint64_t position) const
    {
        return std::min(index_of(port, position), arrived(port) - consumed(port));
    }

    /// Takes in an input's items up to `arrived`, after announce() has been given their tags.
    void arrive(std::size_t port, std::uint64_t arrived);
    void announce(std::size_t port, const gr::tag_t& tag);

    /// The inputs have arrived, and are in step, up to this position.
    std::uint64_t end() const { return d_end; }

    /// The next tag before end(), with its position as its offset.
    std::optional<gr::tag_t> next_tag();

    /// Compares the inputs at end(), which must have been taken, and moves that on if they meet.
    /// Nothing is discarded until the engine has `released` all that it took.
    std::optional<seam> align(bool released);

    /// Items to give back, now that the samples before `released` are free. One item stays.
    std::uint64_t consume(std::size_t port, std::uint64_t released, std::uint64_t taken);

    /// What had arrived is gone, as are the items `under_way` to each input. Every input skips the
    /// most that one of them has lost from `taken` on, and that count is returned. If a count is
    /// not exact, all are taken to have lost that much, which is so if they share a source.
    std::uint64_t lose(const std::vector<backlog>& under_way, std::uint64_t taken);

    /// An item stands in the input's buffer for the last one that was consumed.
    void hold_one(std::size_t port) { --d_inputs[port].consumed; }

    /// Whether inputs were discarded from the start without ever meeting.
    bool never_met() const { return d_apart && d_end == 0; }

private:
    struct input {
        radio_follower radio; ///< Used only if there are several inputs.
        std::uint64_t consumed = 0, arrived = 0, discarded = 0;
        double leapt = 0; ///< Samples in its own gaps.
        double delay = 0;
    };

    std::uint64_t next_of(const input& one) const { return d_end + one.discarded; }
    timestamp time_of(const input& one) const { return one.radio.clock().time_of(next_of(one)); }
    void extend();
    void follow(input& one);
    void follow_all();
    std::vector<std::uint64_t> lags();
    void discard(const std::vector<std::uint64_t>& lags);
    void restate_tags();
    seam close_seam();

    gr::logger& d_log;
    std::vector<input> d_inputs;
    std::deque<gr::tag_t> d_tags; ///< The first input's, at its own offsets.
    std::uint64_t d_end = 0;
    double d_rate = 1;
    bool d_first_states_rate = false;
    std::uint64_t d_times_apart = 0;

    // These describe the seam at d_end.
    bool d_open = false; ///< The inputs must be compared before the stream goes on.
    bool d_apart = false;
    bool d_new_time = false, d_new_rate = false; ///< Not told by the first input's tags.
    seam d_seam;
};

} // namespace gr::gpudsp
