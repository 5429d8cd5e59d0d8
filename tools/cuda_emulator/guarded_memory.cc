// SPDX-License-Identifier: GPL-3.0-or-later
#include "guarded_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

namespace cuda_emulator {

namespace {

/// The least that a device promises. CUDA's 256 would leave an overrun more room.
constexpr std::size_t alignment = 64;

/// On both sides, and wide enough that a row too many still lands in it. A multiple of any page.
constexpr std::size_t guard = std::size_t{1} << 22;
constexpr std::size_t page = std::size_t{1} << 16;

struct mapping {
    void* begin;
    std::size_t bytes;
};

struct registry {
    std::mutex mutex;
    std::map<void*, mapping> mappings;
};

/// Never destroyed, since static objects may free their memory later.
registry& known()
{
    static auto* const instance = new registry;
    return *instance;
}

constexpr std::size_t nan_file_bytes = std::size_t{1} << 22;

/// Private mappings of this file read as NaN, and cost nothing until they are touched.
int nan_file()
{
    static const int file = [] {
        const int made = memfd_create("cuda_emulator", MFD_CLOEXEC);
        const std::string bytes(nan_file_bytes, '\xff');
        return write(made, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()) ? made
                                                                                             : -1;
    }();
    return file;
}

std::size_t rounded_up(std::size_t value, std::size_t step)
{
    return (value + step - 1) / step * step;
}

} // namespace

void* allocate_guarded(std::size_t bytes)
{
    const std::size_t open = rounded_up(bytes, page);
    const std::size_t whole = open + 2 * guard;
    void* begin = mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (begin == MAP_FAILED)
        return nullptr;
    char* first = static_cast<char*>(begin) + guard;
    for (std::size_t done = 0; done < open; done += nan_file_bytes)
        if (mmap(first + done, std::min(nan_file_bytes, open - done), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED, nan_file(), 0) == MAP_FAILED) {
            munmap(begin, whole);
            return nullptr;
        }
    void* memory = first + open - rounded_up(bytes, alignment);
    const std::lock_guard lock(known().mutex);
    known().mappings[memory] = {begin, whole};
    return memory;
}

void free_guarded(void* memory)
{
    const std::lock_guard lock(known().mutex);
    if (const auto freed = known().mappings.extract(memory))
        munmap(freed.mapped().begin, freed.mapped().bytes);
}

} // namespace cuda_emulator
