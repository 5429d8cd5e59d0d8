// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/cycle_passes.h"

#include "dsp/passes.h"

namespace gr::gpudsp {

namespace {

struct on_cpu {
    cpu_device& cpu;

    template <class Pass>
    void each(int rows, int columns, const Pass& pass)
    {
        run_pass(cpu.pool(), pass, rows, columns);
    }

    class fft
    {
    public:
        fft(cpu_device& cpu, fft_kind kind, std::size_t size, std::size_t)
            : d_pool(cpu.pool()), d_plan(kind, size), d_size(size)
        {
        }

        void run(kernel_complex* in, kernel_complex* out, std::size_t rows) const
        {
            d_pool.for_each(rows, [&](std::size_t row, std::size_t) {
                d_plan.run(reinterpret_cast<const cfloat*>(in + row * d_size),
                           reinterpret_cast<cfloat*>(out + row * d_size));
            });
        }

    private:
        thread_pool& d_pool;
        cpu_fft d_plan;
        std::size_t d_size;
    };
};

} // namespace

std::unique_ptr<cycle_kernels> cycle_kernels::make(cpu_device& cpu, const cycle_layout& layout)
{
    return std::make_unique<cycle_passes::kernels<on_cpu>>(cpu, layout, 1);
}

} // namespace gr::gpudsp
