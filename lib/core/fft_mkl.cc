// SPDX-License-Identifier: GPL-3.0-or-later
// MKL's interface library also defines FFTW's functions. Linked, or opened through mkl_rt, it would
// take the calls of GNU Radio's blocks too. So it is opened privately, and only DFTI is looked up.
#if __has_include(<mkl_dfti.h>) // clang-tidy reads every file, with MKL or without.

#include "core/arguments.h"
#include "core/fft_providers.h"

#include <dlfcn.h>
#include <mkl_dfti.h>

namespace gr::gpudsp {

namespace {

class dfti_library
{
public:
    static const dfti_library& get()
    {
        static const dfti_library opened;
        return opened;
    }

    void check(MKL_LONG status) const
    {
        if (status != DFTI_NO_ERROR)
            throw std::runtime_error(text("gpudsp: MKL failed: ", message(status)));
    }

    std::string problem;
    decltype(&DftiCreateDescriptor_s_1d) create = nullptr;
    decltype(&DftiSetValue) set = nullptr;
    decltype(&DftiCommitDescriptor) commit = nullptr;
    decltype(&DftiComputeForward) forward = nullptr, backward = nullptr;
    decltype(&DftiFreeDescriptor) free = nullptr;
    decltype(&DftiErrorMessage) message = nullptr;

private:
    dfti_library()
    {
        // The kernels that MKL opens for this processor look for these two in the global scope.
        open("core", RTLD_GLOBAL);
        open("sequential", RTLD_GLOBAL);
        d_interface = open("intel_lp64", RTLD_LOCAL);
        find("DftiCreateDescriptor_s_1d", create);
        find("DftiSetValue", set);
        find("DftiCommitDescriptor", commit);
        find("DftiComputeForward", forward);
        find("DftiComputeBackward", backward);
        find("DftiFreeDescriptor", free);
        find("DftiErrorMessage", message);
    }

    void* open(const char* part, int scope)
    {
        const std::string name = text("libmkl_", part, GPUDSP_MKL_SUFFIX);
        void* handle = dlopen((GPUDSP_MKL_FOLDER + name).c_str(), RTLD_LAZY | scope);
        handle = handle != nullptr ? handle : dlopen(name.c_str(), RTLD_LAZY | scope);
        if (handle == nullptr && problem.empty())
            problem = text("MKL does not load: ", dlerror());
        return handle;
    }

    template <class Function>
    void find(const char* name, Function& function)
    {
        if (!problem.empty())
            return;
        function = reinterpret_cast<Function>(dlsym(d_interface, name));
        if (function == nullptr)
            problem = text("MKL lacks ", name);
    }

    void* d_interface = nullptr;
};

class mkl_transform final : public fft_plan
{
public:
    mkl_transform(fft_kind kind, MKL_LONG size, MKL_LONG batch)
        : d_compute(kind == fft_kind::forward || kind == fft_kind::real_forward ? d_mkl.forward
                                                                                : d_mkl.backward)
    {
        const bool real = kind == fft_kind::real_forward || kind == fft_kind::real_inverse;
        DFTI_DESCRIPTOR_HANDLE made = nullptr;
        d_mkl.check(d_mkl.create(&made, real ? DFTI_REAL : DFTI_COMPLEX, size));
        d_descriptor.reset(made,
                           [free = d_mkl.free](DFTI_DESCRIPTOR_HANDLE owned) { free(&owned); });
        const MKL_LONG bins = size / 2 + 1;
        d_mkl.check(d_mkl.set(made, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
        if (real)
            d_mkl.check(d_mkl.set(made, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX));
        d_mkl.check(d_mkl.set(made, DFTI_NUMBER_OF_TRANSFORMS, batch));
        d_mkl.check(
            d_mkl.set(made, DFTI_INPUT_DISTANCE, kind == fft_kind::real_inverse ? bins : size));
        d_mkl.check(
            d_mkl.set(made, DFTI_OUTPUT_DISTANCE, kind == fft_kind::real_forward ? bins : size));
        d_mkl.check(d_mkl.commit(made));
    }

    void run(void* in, void* out) const override
    {
        d_mkl.check(d_compute(d_descriptor.get(), in, out));
    }

private:
    const dfti_library& d_mkl = dfti_library::get();
    decltype(&DftiComputeForward) d_compute;
    std::shared_ptr<DFTI_DESCRIPTOR> d_descriptor;
};

} // namespace

std::string mkl_unavailable_reason() { return dfti_library::get().problem; }

std::unique_ptr<fft_plan> plan_with_mkl(fft_kind kind, std::size_t size, std::size_t batch)
{
    return std::make_unique<mkl_transform>(kind, size, batch);
}

} // namespace gr::gpudsp

#endif
