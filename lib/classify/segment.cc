// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/segment.h"

#include "classify/segment_passes.h"
#include "core/poll.h"

namespace gr::gpudsp::classify {

namespace {

/// FFTW's estimated plans stride badly through arrays beyond the cache. So `in` is taken as a
/// matrix, whose columns are transformed into the rows of `out`, and then the columns of that.
/// `room` holds two tiles of columns.
void transform_in_two_passes(const cfloat* in, cfloat* out, std::size_t size, cfloat* room)
{
    constexpr std::size_t height = 1024, tile = 16;
    const std::size_t width = size / height, pitch = std::max(width, height) + 8;
    cfloat *gathered = room, *bins = room + tile * pitch;
    const auto gather = [&](const cfloat* first, std::size_t rows, std::size_t stride) {
        for (std::size_t row = 0; row < rows; ++row) {
            __builtin_prefetch(first + std::min(row + 8, rows - 1) * stride);
            __builtin_prefetch(first + std::min(row + 8, rows - 1) * stride + tile / 2);
            for (std::size_t j = 0; j < tile; ++j)
                gathered[j * pitch + row] = first[row * stride + j];
        }
    };
    // A twiddle is the product of one for the tile and one for the column within it.
    std::vector<cdouble> steps(height, 1.0), of_tile(height, 1.0);
    series within(tile * height), rounded(height);
    for (std::size_t k = 0; k < height; ++k) {
        const cdouble root = std::polar(1.0, -2 * pi * k / size);
        for (std::size_t j = 0; j < tile; ++j, steps[k] *= root)
            within[j * height + k] = cfloat(steps[k]);
    }
    for (std::size_t first = 0; first < width; first += tile) {
        gather(in + first, height, width);
        for (std::size_t k = 0; k < height; of_tile[k] *= steps[k], ++k)
            rounded[k] = cfloat(of_tile[k]);
        for (std::size_t j = 0; j < tile; ++j) {
            forward_plan(height).run(gathered + j * pitch, bins);
            for (std::size_t k = 0; k < height; ++k)
                out[(first + j) * height + k] =
                    times(bins[k], times(rounded[k], within[j * height + k]));
        }
    }
    for (std::size_t first = 0; first < height; first += tile) {
        gather(out + first, width, height);
        for (std::size_t j = 0; j < tile; ++j)
            forward_plan(width).run(gathered + j * pitch, bins + j * pitch);
        for (std::size_t row = 0; row < width; ++row)
            for (std::size_t j = 0; j < tile; ++j)
                out[row * height + first + j] = bins[j * pitch + row];
    }
}

} // namespace

segment::segment(device& on, std::size_t longest)
    : d_device(on), d_workspace(on.allocate<char>(workspace_size))
{
    resize(longest);
}

void segment::resize(std::size_t count)
{
    constexpr std::size_t longest_extract = 131072;
    d_count = count;
    if (const std::size_t size = transform_size(count); size > d_samples.size()) {
        d_results = d_device.allocate_host<kernel_complex>(std::max(size, longest_extract));
        d_arguments = d_device.allocate_host<char>(8192 * sizeof(float) + size / 8);
        d_scratch = d_device.allocate<kernel_complex>(size);
        d_samples = d_device.allocate<kernel_complex>(size);
    }
}

void segment::wait()
{
    d_done->record(stream_id::compute);
    poll_until([&] { return d_done->completed(); });
}

segment_sums segment::sums_of(const void* stored, sample_format format, int parts)
{
    const auto runs = static_cast<int>(d_count / parts / 128 + 1);
    auto* sums = results<terms<double, 3>>();
    run_pass(d_device,
             sum_samples{stored, format, static_cast<std::int64_t>(d_count), parts, runs, sums},
             parts, runs);
    wait();
    segment_sums all;
    for (int part = 0; part < parts; ++part) {
        cdouble sum;
        for (int run = 0; run < runs; ++run, ++sums) {
            sum += cdouble(sums->of[0], sums->of[1]);
            all.power += sums->of[2] / d_count;
        }
        const std::size_t size = d_count * (part + 1) / parts - d_count * part / parts;
        all.means.push_back(sum / static_cast<double>(size));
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
    wait();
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
    wait();
    return {results<cfloat>(), results<cfloat>() + count};
}

void segment::transform_scratch(kernel_complex* bins, std::size_t size)
{
    const auto points = static_cast<int>(size);
#ifdef GPUDSP_WITH_CUDA
    if (d_device.is_gpu())
        return launch_transform(as_cuda(d_device), scratch(), bins, points);
#endif
    if (size < 131072)
        return one_thread::transform({scratch(), points}, {bins, points});
    transform_in_two_passes(reinterpret_cast<cfloat*>(scratch()), reinterpret_cast<cfloat*>(bins),
                            size, results<cfloat>());
}

} // namespace gr::gpudsp::classify
