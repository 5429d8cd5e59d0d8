// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/pipeline.h"

#include "core/nvtx_range.h"
#include "core/poll.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace gr::gpudsp {

pipeline::pipeline(device& on, const pipeline_shape& shape, bool results_on_device,
                   step_function step)
    : d_device(on), d_shape(shape),
      d_downloads(on.is_gpu() && !results_on_device), d_info{on.name(), shape.inputs,
                                                             shape.item_size, shape.batch,
                                                             shape.last_item_size},
      d_step(std::move(step)), d_handover(on.make_event())
{
    if (on.is_gpu())
        d_info.input_space = memory_space::device;
    for (stage& staged : d_stages) {
        for (std::size_t input = 0; input < shape.inputs; ++input)
            staged.data[input] = on.allocate<char>(capacity() * d_info.item_size_of(input));
        staged.unused = on.make_event();
    }
    for (submission& pending : d_submissions)
        pending.consumed = on.make_event();
    for (result_slot& slot : d_slots) {
        allocate(slot);
        slot.ready = on.make_event();
    }
}

void pipeline::allocate(result_slot& slot)
{
    slot.written = d_device.allocate<char>(d_shape.result_bytes);
    if (d_downloads)
        slot.downloaded = d_device.allocate_host<char>(d_shape.result_bytes);
}

void pipeline::enlarge_results(std::size_t bytes)
{
    d_shape.result_bytes = std::max(d_shape.result_bytes, bytes);
}

std::size_t pipeline::submit(const samples& input)
{
    if (d_draining)
        throw std::logic_error("gpudsp: submit() after drain() needs a reset() between them");
    if (input.space == memory_space::device && !d_device.is_gpu())
        throw std::invalid_argument("gpudsp: the samples are on a GPU, but the backend is cpu");
    d_device.activate();
    if (d_submissions_made - d_submissions_released == d_submissions.size())
        released();
    if (input.count > 0 && !adjoins_deferred(input))
        copy_deferred();
    if (input.count == 0 || !d_starved ||
        d_submissions_made - d_submissions_released == d_submissions.size())
        return 0;

    const bool in_place = (input.space == memory_space::device) == d_device.is_gpu();
    if (in_place && !slot_free())
        return 0;
    submission& pending = d_submissions[d_submissions_made % d_submissions.size()];
    std::size_t taken = 0;
    if (in_place) {
        taken = take_in_place(input);
        pending.consumed->record(stream_id::compute);
    } else {
        taken = std::min(input.count, d_shape.batch);
        append(input, taken);
        pending.consumed->record(stream_id::upload);
        process_held();
    }
    d_submitted += taken;
    pending.end = d_submitted - d_deferred.count;
    ++d_submissions_made;
    return taken;
}

std::size_t pipeline::take_in_place(const samples& input)
{
    if (held() > 0) {
        // Join enough to the held samples for the job to advance past them.
        const std::size_t joined = std::min(input.count, d_shape.span);
        append(input, joined);
        process_held();
        if (d_first < d_submitted || joined == input.count)
            return joined;
        d_begin = d_end;
    }
    samples rest = std::exchange(d_deferred, {});
    if (rest.count > 0)
        rest.count += input.count;
    else
        rest = input.after(d_first - d_submitted, d_info);
    rest = rest.after(process(rest), d_info);
    if (d_starved || rest.count <= d_shape.span) {
        append(rest, rest.count);
        return input.count;
    }
    d_starved = true; // Nothing is held: the caller offers the rest again.
    d_deferred = {rest.data, d_shape.span, rest.space};
    return d_first + d_deferred.count - d_submitted;
}

bool pipeline::adjoins_deferred(const samples& input) const
{
    const samples next = d_deferred.after(d_deferred.count, d_info);
    return input.space == next.space &&
           std::equal(next.data.begin(), next.data.begin() + d_shape.inputs, input.data.begin());
}

void pipeline::copy_deferred()
{
    if (d_deferred.count == 0)
        return;
    append(d_deferred, d_deferred.count);
    d_deferred = {};
    d_starved = false;
    // The submission that brought them is extended, unless it has been released.
    if (d_submissions_made == d_submissions_released)
        ++d_submissions_made;
    submission& pending = d_submissions[(d_submissions_made - 1) % d_submissions.size()];
    pending.consumed->record(stream_id::compute);
    pending.end = d_submitted;
}

void pipeline::append(const samples& input, std::size_t count)
{
    const nvtx_range profiled("upload");
    if (d_end + count > capacity()) {
        stage& full = d_stages[d_stage];
        stage& next = d_stages[d_stage ^= 1];
        // Only kernels read the carried samples, so the link need not wait for this copy.
        for (std::size_t i = 0; i < d_shape.inputs; ++i)
            d_device.copy(place(next, i, 0), place(full, i, d_begin),
                          held() * d_info.item_size_of(i), stream_id::compute);
        full.unused->record(stream_id::compute);
        next.unused->make_wait(stream_id::upload);
        d_end = held();
        d_begin = 0;
    }
    for (std::size_t i = 0; i < d_shape.inputs; ++i)
        d_device.copy(place(d_stages[d_stage], i, d_end), input.data[i],
                      count * d_info.item_size_of(i), stream_id::upload);
    d_end += count;
    d_handover->record(stream_id::upload);
    d_handover->make_wait(stream_id::compute);
}

void pipeline::process_held()
{
    samples staged{{}, d_end};
    for (std::size_t i = 0; i < d_shape.inputs; ++i)
        staged.data[i] = d_stages[d_stage].data[i].data();
    d_begin += process(staged.after(d_begin, d_info));
}

std::size_t pipeline::process(const samples& available)
{
    std::size_t advanced = 0;
    d_starved = false;
    while (slot_free()) {
        const samples rest = available.after(advanced, d_info);
        const std::size_t index = d_results_made % slots;
        result_slot& slot = d_slots[index];
        if (slot.written.size() < d_shape.result_bytes)
            allocate(slot);
        const step_outcome done =
            d_step({rest.data, d_first, rest.count, d_draining, slot.written.data(), index});
        if (done.advanced == 0 && done.result_bytes == 0) {
            if (rest.count >= d_shape.span && !d_draining)
                throw std::logic_error("gpudsp: a job did not advance over its whole span");
            d_starved = true;
            break;
        }
        advanced += done.advanced;
        d_first += done.advanced;
        if (done.result_bytes == 0)
            continue;
        slot.ready->record(stream_id::compute);
        if (slot.downloaded.data() != nullptr) {
            const nvtx_range profiled("download");
            slot.ready->make_wait(stream_id::download);
            d_device.copy(slot.downloaded.data(), slot.written.data(), done.result_bytes,
                          stream_id::download);
            slot.ready->record(stream_id::download);
        }
        ++d_results_made;
    }
    return advanced;
}

std::uint64_t pipeline::released()
{
    d_device.activate();
    for (; d_submissions_released < d_submissions_made; ++d_submissions_released) {
        const submission& pending = d_submissions[d_submissions_released % d_submissions.size()];
        if (!pending.consumed->completed())
            break;
        d_released = pending.end;
    }
    return d_released;
}

void pipeline::drain()
{
    d_device.activate();
    d_draining = true;
    copy_deferred();
    process_held();
}

bool pipeline::busy()
{
    return !d_starved || d_results_collected < d_results_made || released() < d_submitted;
}

bool pipeline::result_ready()
{
    return d_results_collected < d_results_made &&
           d_slots[d_results_collected % slots].ready->completed();
}

void pipeline::wait()
{
    const nvtx_range profiled("wait");
    const std::uint64_t released_before = d_submissions_released;
    // A caller with no result to wait for wants its input back.
    if (d_deferred.count > 0) {
        d_device.activate();
        if (d_results_collected == d_results_made || result_ready())
            copy_deferred();
    }
    poll_until([&] {
        released();
        const bool due =
            d_submissions_released < d_submissions_made || d_results_collected < d_results_made;
        return !due || d_submissions_released != released_before || result_ready();
    });
}

step_result pipeline::collect()
{
    d_device.activate();
    d_results_freed = d_results_collected;
    if (!d_starved)
        process_held();
    if (!result_ready())
        return {};
    const std::size_t index = d_results_collected++ % slots;
    const result_slot& slot = d_slots[index];
    return {slot.downloaded.data() != nullptr ? slot.downloaded.data() : slot.written.data(),
            index};
}

void pipeline::reset()
{
    d_device.activate();
    d_device.synchronize();
    d_begin = d_end = 0;
    d_deferred = {};
    d_first = d_submitted = d_released = 0;
    d_starved = true;
    d_draining = false;
    d_submissions_released = d_submissions_made;
    d_results_freed = d_results_collected = d_results_made;
}

} // namespace gr::gpudsp
