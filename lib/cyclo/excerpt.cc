// SPDX-License-Identifier: GPL-3.0-or-later
#include "cyclo/excerpt.h"

#include "dsp/passes.h"

namespace gr::gpudsp {

namespace {

constexpr int runs = excerpt::longest / excerpt_passes::run;
constexpr int runs_of_runs = runs / excerpt_passes::run;

} // namespace

excerpt::excerpt(device& on, sample_format format)
    : d_device(on), d_format(format), d_ring(on.allocate<kernel_complex>(longest)),
      d_kept(on.allocate<kernel_complex>(longest)),
      d_sums(on.allocate<double>(runs + runs_of_runs + 2))
{
}

void excerpt::add(const void* input, std::size_t count)
{
    for (std::size_t done = 0; done < count;) {
        const std::size_t place = d_added % longest;
        const std::size_t part = std::min(count - done, longest - place);
        const char* first = static_cast<const char*>(input) + done * item_size(d_format);
        run_pass(d_device, excerpt_passes::store{d_format, first, d_ring.data() + place}, 1,
                 static_cast<int>(part));
        done += part;
        d_added += part;
        if (d_added % longest == 0)
            keep_if_strongest();
    }
}

std::size_t excerpt::finish(kernel_complex* out)
{
    if (d_added > longest && d_added % longest != 0)
        keep_if_strongest();
    const std::size_t count = std::min<std::uint64_t>(d_added, longest);
    d_device.copy(out, (count < longest ? d_ring : d_kept).data(), count * sizeof(*out),
                  stream_id::compute);
    return count;
}

void excerpt::keep_if_strongest()
{
    using namespace excerpt_passes;
    double* fine = d_sums.data();
    double* coarse = fine + runs;
    double* record = coarse + runs_of_runs;
    run_pass(d_device, sum_powers{d_ring.data(), fine}, 1, runs);
    run_pass(d_device, sum_runs{fine, coarse}, 1, runs_of_runs);
    run_pass(d_device, compare{coarse, d_added == longest, record}, 1, 1);
    run_pass(d_device,
             keep{record, d_ring.data(), static_cast<int>(d_added % longest), d_kept.data()}, 1,
             longest);
}

} // namespace gr::gpudsp
