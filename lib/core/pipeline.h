// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>
#include <gnuradio/gpudsp/engine/stream_engine.h>

#include <algorithm>
#include <array>
#include <functional>

namespace gr::gpudsp {

/// What a job tells the pipeline about the input that it needs. A step computes from no more than
/// `span` samples beyond those that it advances past.
struct pipeline_shape {
    std::size_t item_size = 0;
    std::size_t inputs = 1;
    std::size_t span = 0;           ///< Given this many samples, the job always advances.
    std::size_t batch = 0;          ///< The most samples of host memory to take at once.
    std::size_t result_bytes = 0;   ///< The most that one step writes.
    std::size_t last_item_size = 0; ///< As in engine_info.
};

/// The samples that a job has not yet advanced past, contiguous in the back end's own memory.
struct step_input {
    std::array<const void*, max_inputs> data;
    std::uint64_t first; ///< Position of data[..][0] in the stream.
    std::size_t count;
    bool last;        ///< The stream ends after these.
    void* result;     ///< Room for the step's result, in the back end's own memory.
    std::size_t slot; ///< Names that room, below pipeline::slots, until the result is collected.
};

/// A step with neither field set says that the job can do nothing with what it was shown.
struct step_outcome {
    std::size_t advanced = 0;     ///< Samples that no later step needs.
    std::size_t result_bytes = 0; ///< Bytes of the result to hand back; 0 for none.
};

struct step_result {
    const void* data = nullptr; ///< Null if there is none.
    std::size_t slot = 0;
};

/// Moves data for every job: joins submissions into contiguous samples, calls the job's step
/// function until it can do no more, and brings results back.
///
/// Input that already lies in the back end's memory is used where it is, and only the samples
/// that straddle two submissions are copied. Host input for a GPU goes to two buffers in turn, so
/// that upload, kernels and download overlap. A step queues its work on the compute stream.
///
/// Every sample that a step has computed from counts as taken. If the result slots fill within a
/// submission, one span beyond the job's position is taken too, and its copy is deferred: it is
/// read in place if the next submission adjoins it, and is copied only if the caller does anything
/// else.
class pipeline
{
public:
    static constexpr std::size_t slots = 4;
    using step_function = std::function<step_outcome(const step_input&)>;

    pipeline(device& on, const pipeline_shape& shape, bool results_on_device, step_function step);

    const engine_info& info() const { return d_info; }
    std::size_t submit(const samples& input);
    std::uint64_t released();
    void drain();
    bool busy();
    void wait();
    void reset();

    /// Gives the steps after the current one room for at least this many bytes of result.
    void enlarge_results(std::size_t bytes);

    /// The oldest finished result, valid until the next call.
    step_result collect();

private:
    struct stage {
        std::array<buffer<char>, max_inputs> data;
        std::unique_ptr<event> unused; ///< Completed when no kernel reads it any more.
    };
    struct result_slot {
        buffer<char> written, downloaded;
        std::unique_ptr<event> ready;
    };
    struct submission {
        std::unique_ptr<event> consumed; ///< Completed when the caller's memory has been read.
        std::uint64_t end = 0;
    };

    std::size_t capacity() const { return d_shape.span + std::max(d_shape.span, d_shape.batch); }
    char* place(const stage& staged, std::size_t input, std::size_t position) const
    {
        return staged.data[input].data() + position * d_info.item_size_of(input);
    }
    std::size_t held() const { return d_end - d_begin; }
    bool slot_free() const { return d_results_made - d_results_freed < slots; }
    bool result_ready();
    void allocate(result_slot& slot);
    std::size_t take_in_place(const samples& input);
    bool adjoins_deferred(const samples& input) const;
    void copy_deferred();
    void append(const samples& input, std::size_t count);
    void process_held();
    std::size_t process(const samples& available);

    device& d_device;
    pipeline_shape d_shape;
    bool d_downloads;
    engine_info d_info;
    step_function d_step;
    std::unique_ptr<event> d_handover;

    std::array<stage, 2> d_stages;
    std::size_t d_stage = 0, d_begin = 0, d_end = 0; ///< Held samples, in d_stages[d_stage].
    std::uint64_t d_first = 0;                       ///< The job has advanced this far.
    samples d_deferred; ///< From d_first on, in the caller's memory. None are held meanwhile.
    std::uint64_t d_submitted = 0, d_released = 0;
    bool d_starved = true; ///< The job can do nothing more with the held samples.
    bool d_draining = false;

    std::array<submission, 8> d_submissions;
    std::uint64_t d_submissions_made = 0, d_submissions_released = 0;

    std::array<result_slot, slots> d_slots;
    std::uint64_t d_results_made = 0, d_results_collected = 0, d_results_freed = 0;
};

} // namespace gr::gpudsp
