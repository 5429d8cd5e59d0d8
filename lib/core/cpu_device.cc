// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cpu_device.h"

#include "core/arguments.h"
#include "core/numbers.h"

#include <unistd.h>

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

namespace gr::gpudsp {

namespace {

class cpu_event final : public event
{
public:
    void record(stream_id) override {}
    bool completed() override { return true; }
    void make_wait(stream_id) override {}
};

} // namespace

std::size_t cpu_device::free_memory() const
{
    return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

void cpu_device::copy(void* to, const void* from, std::size_t bytes, stream_id)
{
    if (bytes > 0)
        std::memcpy(to, from, bytes);
}

void cpu_device::zero(void* data, std::size_t bytes, stream_id) { std::memset(data, 0, bytes); }

std::unique_ptr<event> cpu_device::make_event() { return std::make_unique<cpu_event>(); }

std::shared_ptr<void> cpu_device::allocate_bytes(std::size_t bytes)
{
    // Long transforms stride through memory, and run out of TLB entries on small pages.
    constexpr std::size_t huge_page = 2 * mebibyte;
    const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
    const std::size_t padded = round_up(std::max<std::size_t>(bytes, 1), alignment);
    void* memory = std::aligned_alloc(alignment, padded);
    if (memory == nullptr)
        throw std::runtime_error(
            text("gpudsp: out of host memory, allocating ", padded / mebibyte, " MiB"));
    if (alignment == huge_page)
        madvise(memory, padded, MADV_HUGEPAGE); // Advice only: failure changes nothing.
    return {memory, [](void* owned) { std::free(owned); }};
}

std::shared_ptr<void> cpu_device::allocate_host_bytes(std::size_t bytes)
{
    return allocate_bytes(bytes);
}

} // namespace gr::gpudsp
