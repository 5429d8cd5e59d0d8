// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/cuda_device.cuh"
#include "core/work_graph.h"

namespace gr::gpudsp {

namespace {

std::shared_ptr<CUgraph_st> capture(cudaStream_t stream, const std::function<void()>& queue)
{
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "recording a graph");
    std::exception_ptr failure;
    try {
        queue();
    } catch (...) {
        failure = std::current_exception(); // The stream must still leave its recording state.
    }
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    std::shared_ptr<CUgraph_st> owner(graph, [](cudaGraph_t owned) {
        if (owned != nullptr)
            report(cudaGraphDestroy(owned), "freeing a graph");
    });
    if (failure)
        std::rethrow_exception(failure);
    check(status, "recording a graph");
    return owner;
}

class replayed_graph final : public work_graph
{
public:
    replayed_graph(cuda_device& gpu, const std::function<void()>& queue) : d_stream(gpu.stream())
    {
        queue(); // Kernels load on first use, which a recording does not allow.
        gpu.synchronize();
        cudaGraphExec_t ready = nullptr;
        check(cudaGraphInstantiate(&ready, capture(d_stream, queue).get(), 0), "preparing a graph");
        d_graph.reset(ready, [](cudaGraphExec_t owned) {
            report(cudaGraphExecDestroy(owned), "freeing a graph");
        });
        run();
    }

    void run() override
    {
        check(cudaGraphLaunch(d_graph.get(), d_stream), "launching a graph");
        cudaError_t status = cudaErrorNotReady;
        while (status == cudaErrorNotReady)
            status = cudaStreamQuery(d_stream);
        check(status, "running a graph");
    }

private:
    cudaStream_t d_stream;
    std::shared_ptr<CUgraphExec_st> d_graph;
};

} // namespace

std::unique_ptr<work_graph> work_graph::make(cuda_device& gpu, const std::function<void()>& queue)
{
    return std::make_unique<replayed_graph>(gpu, queue);
}

} // namespace gr::gpudsp
