// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/backend.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace gr::gpudsp {

/// A queue of work. A GPU runs the three at once; the CPU does each request on the spot.
enum class stream_id { upload, compute, download };

/// A point in a stream's work, as in CUDA. One that was never recorded counts as completed.
class event
{
public:
    virtual ~event() = default;
    virtual void record(stream_id after) = 0;
    virtual bool completed() = 0;
    /// Work that `waiting` gets from now on starts after this point.
    virtual void make_wait(stream_id waiting) = 0;
};

/// Owns an array in memory that a device handed out.
template <class T>
class buffer
{
public:
    buffer() = default;
    buffer(std::shared_ptr<void> memory, std::size_t size)
        : d_memory(std::move(memory)), d_size(size)
    {
    }

    T* data() const { return static_cast<T*>(d_memory.get()); }
    std::size_t size() const { return d_size; }
    std::size_t bytes() const { return d_size * sizeof(T); }

private:
    std::shared_ptr<void> d_memory;
    std::size_t d_size = 0;
};

/// One engine's view of a back end: memory, copies and ordering.
class device
{
public:
    virtual ~device() = default;

    /// Validates `options` and opens the back end they name.
    static std::unique_ptr<device> open(const engine_options& options, const std::string& owner);

    virtual std::string name() const = 0;
    virtual bool is_gpu() const = 0;

    /// Bytes that could still be allocated. The CPU counts all of the machine's memory.
    virtual std::size_t free_memory() const = 0;

    /// Makes this the calling thread's device. Call it before queueing work.
    virtual void activate() = 0;

    virtual void copy(void* to, const void* from, std::size_t bytes, stream_id in) = 0;
    virtual void zero(void* data, std::size_t bytes, stream_id in) = 0;
    virtual std::unique_ptr<event> make_event() = 0;

    /// The CUDA stream, for another library to order its work against. 0 on the CPU.
    virtual std::uintptr_t stream_handle(stream_id) const { return 0; }

    /// Waits for all streams.
    virtual void synchronize() = 0;

    /// Uninitialised memory of the back end, aligned to 64 bytes or more.
    template <class T>
    buffer<T> allocate(std::size_t size)
    {
        return {allocate_bytes(size * sizeof(T)), size};
    }

    /// Host memory that the back end copies to and from at full speed.
    template <class T>
    buffer<T> allocate_host(std::size_t size)
    {
        return {allocate_host_bytes(size * sizeof(T)), size};
    }

    /// A copy of `values` in the back end's memory, complete on return.
    template <class T>
    buffer<T> upload(const std::vector<T>& values)
    {
        buffer<T> copied = allocate<T>(values.size());
        copy(copied.data(), values.data(), copied.bytes(), stream_id::compute);
        synchronize();
        return copied;
    }

private:
    virtual std::shared_ptr<void> allocate_bytes(std::size_t bytes) = 0;
    virtual std::shared_ptr<void> allocate_host_bytes(std::size_t bytes) = 0;
};

namespace gpu {

/// Makes `index` the calling thread's current GPU, and returns the one that was.
int select(int index);

} // namespace gpu

} // namespace gr::gpudsp
