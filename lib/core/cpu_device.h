// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/gpudsp/engine/device.h>

#include "core/thread_pool.h"

namespace gr::gpudsp {

class cpu_device final : public device
{
public:
    explicit cpu_device(int threads) : d_pool(threads) {}

    thread_pool& pool() { return d_pool; }

    std::string name() const override { return "cpu"; }
    bool is_gpu() const override { return false; }
    std::size_t free_memory() const override;
    void activate() override {}
    void copy(void* to, const void* from, std::size_t bytes, stream_id in) override;
    void zero(void* data, std::size_t bytes, stream_id in) override;
    std::unique_ptr<event> make_event() override;
    void synchronize() override {}

private:
    std::shared_ptr<void> allocate_bytes(std::size_t bytes) override;
    std::shared_ptr<void> allocate_host_bytes(std::size_t bytes) override;

    thread_pool d_pool;
};

} // namespace gr::gpudsp
