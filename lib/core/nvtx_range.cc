// SPDX-License-Identifier: GPL-3.0-or-later
// Not inline, so that NVTX is compiled once, and the jobs compile alike with and without CUDA.
#include "core/nvtx_range.h"

#if defined(GPUDSP_WITH_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace gr::gpudsp {

namespace {

nvtxDomainHandle_t domain()
{
    static nvtxDomainHandle_t created = nvtxDomainCreateA("gpudsp");
    return created;
}

} // namespace

nvtx_range::nvtx_range(const char* name)
{
    nvtxEventAttributes_t event{};
    event.version = NVTX_VERSION;
    event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    event.messageType = NVTX_MESSAGE_TYPE_ASCII;
    event.message.ascii = name;
    nvtxDomainRangePushEx(domain(), &event);
}

nvtx_range::~nvtx_range() { nvtxDomainRangePop(domain()); }

} // namespace gr::gpudsp
#else
gr::gpudsp::nvtx_range::nvtx_range(const char*) {}
gr::gpudsp::nvtx_range::~nvtx_range() = default;
#endif
