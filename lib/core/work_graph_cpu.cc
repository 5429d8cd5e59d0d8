// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/work_graph.h"

namespace gr::gpudsp {

namespace {

class repeated_call final : public work_graph
{
public:
    explicit repeated_call(std::function<void()> work) : d_work(std::move(work)) { d_work(); }

    void run() override { d_work(); }

private:
    std::function<void()> d_work;
};

} // namespace

std::unique_ptr<work_graph> work_graph::make(cpu_device&, const std::function<void()>& queue)
{
    return std::make_unique<repeated_call>(queue);
}

} // namespace gr::gpudsp
