// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/segment.h"

#include "classify/segment_passes.h"

namespace gr::gpudsp::classify {

segment::segment(device& on, std::size_t longest)
    : d_device(on), d_workspace(on.allocate<char>(workspace_size)),
      d_arguments(on.allocate_host<char>(65536))
{
    resize(longest);
}

void segment::resize(std::size_t count)
{
    constexpr std::size_t longest_extract = 131072;
    d_count = count;
    if (const std::size_t size = transform_size(count); size > d_samples.size()) {
        d_results = d_device.allocate_host<kernel_complex>(std::max(size, longest_extract));
        d_scratch = d_device.allocate<kernel_complex>(size);
        d_samples = d_device.allocate<kernel_complex>(size);
    }
}

segment_sums segment::sums_of(const void* stored, sample_format format, int parts)
{
    const auto runs = static_cast<int>(d_count / parts / 128 + 1);
    auto* sums = results<terms<double, 3>>();
    run_pass(d_device,
             sum_samples{stored, format, static_cast<std::int64_t>(d_count), parts, runs, sums},
             parts, runs);
    d_device.synchronize();
    segment_sums all;
    for (int part = 0; part < parts; ++part) {
        cdouble sum;
        for (int run = 0; run < runs; ++run, ++sums) {
            sum += cdouble(sums->of[0], sums->of[1]);
            all.power += sums->of[2] / d_count;
        }
        all.means.push_back(sum / (1.0 * (d_count * (part + 1) / parts - d_count * part / parts)));
    }
    return all;
}

values segment::load(const void* stored, sample_format format, double gain, cfloat offset)
{
    const auto count = static_cast<int>(d_count);
    auto* powers = results<float>();
    run_pass(
        d_device,
        load_samples{
            stored, format, count, gain, {offset.real(), offset.imag()}, d_samples.data(), powers},
        1, ceil_div(count, trace_block));
    d_device.synchronize();
    return {powers, powers + count / trace_block};
}

series segment::sampled(span time, std::size_t step)
{
    const std::size_t count = ceil_div(time.size(), step);
    if (count > 0)
        run_pass(d_device,
                 copy_samples_apart{samples() + time.begin, results<kernel_complex>(),
                                    static_cast<int>(step)},
                 1, static_cast<int>(count));
    d_device.synchronize();
    return {results<cfloat>(), results<cfloat>() + count};
}

void segment::transform_scratch(kernel_complex* bins, std::size_t size)
{
    const auto points = static_cast<int>(size);
#ifdef GPUDSP_WITH_CUDA
    if (d_device.is_gpu())
        return launch_transform(as_cuda(d_device), scratch(), bins, points);
#endif
    one_thread::transform({scratch(), points}, {bins, points});
}

} // namespace gr::gpudsp::classify
