// SPDX-License-Identifier: GPL-3.0-or-later
// A window of Rows x 4096 points is transformed in two kernels: one block does each row, and one
// thread each column. Spectra stay in the order that the first transform leaves (bin r + Rows c at
// row r, column c), which is the order that the second wants, so nothing is ever transposed.
#include "correlate/correlator_bank.h"

#include "core/grow.h"
#include "dsp/block_fft.cuh"

#include <algorithm>

namespace gr::gpudsp {

namespace {

using row_fft = block_fft<bank_shape::smallest_size>;
constexpr unsigned columns = row_fft::size;
constexpr unsigned column_threads = 128;
constexpr int points = row_fft::points;
constexpr int row_threads = row_fft::threads;
static_assert(cell_peak::lags == 32);

/// Room for products between the two kernels.
constexpr std::size_t product_bytes = 128 * mebibyte;

/// First half of a window's spectrum. A thread owns a column. Memory bounds it.
template <int Rows>
__global__ void __launch_bounds__(column_threads)
    transform_columns(const float2* __restrict__ windows, float2* __restrict__ out)
{
    const unsigned column = blockIdx.x * column_threads + threadIdx.x;
    const std::size_t first = std::size_t{blockIdx.y} * Rows * columns + column;
    float2 values[Rows], bins[Rows];
#pragma unroll
    for (int row = 0; row < Rows; ++row)
        values[row] = windows[first + row * columns];
    register_fft::forward<Rows>(values, bins);
    twiddles(column, Rows * columns).apply(bins);
#pragma unroll
    for (int row = 0; row < Rows; ++row)
        out[first + row * columns] = bins[row];
}

/// Second half of a window's spectrum, in place. A block owns a row. Memory bounds it.
__global__ void __launch_bounds__(row_threads) transform_rows(float2* rows)
{
    float2* own = rows + std::size_t{blockIdx.x} * columns + threadIdx.x;
    float2 values[points];
#pragma unroll
    for (int i = 0; i < points; ++i)
        values[i] = own[i * row_threads];
    row_fft()(values);
#pragma unroll
    for (int i = 0; i < points; ++i)
        own[i * row_threads] = values[i];
}

/// Block (window, row, template) multiplies that row of the two spectra and transforms it.
/// Blocks that run together share a template's row, so it is read from device memory once for all
/// windows. Writing the products bounds it.
__global__ void __launch_bounds__(row_threads, 3)
    correlate_rows(const float2* __restrict__ spectra, const float2* __restrict__ templates,
                   template_choice chosen, std::size_t first, float2* __restrict__ products)
{
    const std::size_t size = std::size_t{gridDim.y} * columns;
    const unsigned own = blockIdx.y * columns + threadIdx.x;
    spectra += blockIdx.x * size + own;
    templates += chosen.of(blockIdx.x, first + blockIdx.z) * size + own;
    products += (blockIdx.z * gridDim.x + blockIdx.x) * size + own;
    float2 values[points];
#pragma unroll
    for (int i = 0; i < points; ++i)
        values[i] = conjugate_times(spectra[i * row_threads], templates[i * row_threads]);
    row_fft()(values);
#pragma unroll
    for (int i = 0; i < points; ++i)
        products[i * row_threads] = values[i];
}

/// The block transforms the product of two rows. The spectrum's is read `turn` columns on.
__device__ __forceinline__ void transform_product(const float2* __restrict__ spectrum,
                                                  unsigned turn, const float2* __restrict__ pattern,
                                                  float2* __restrict__ product)
{
    pattern += threadIdx.x;
    product += threadIdx.x;
    float2 values[points];
#pragma unroll
    for (int i = 0; i < points; ++i) {
        const float2* bin = turn == 0 ? spectrum + threadIdx.x + i * row_threads
                                      : spectrum + (threadIdx.x + i * row_threads + turn) % columns;
        values[i] = conjugate_times(*bin, pattern[i * row_threads]);
    }
    row_fft()(values);
#pragma unroll
    for (int i = 0; i < points; ++i)
        product[i * row_threads] = values[i];
}

/// As correlate_rows, for block (window, row, trial). Rotating a spectrum by whole bins picks
/// another of its rows, and turns that.
template <int Rows>
__global__ void __launch_bounds__(row_threads, 3)
    score_rows(const float2* __restrict__ spectra, const float2* __restrict__ templates,
               score_task task, unsigned first, float2* __restrict__ products)
{
    constexpr std::size_t size = Rows * columns;
    const unsigned trial = first + blockIdx.z;
    const unsigned bin = blockIdx.y + task.step_of(trial).shift;
    const unsigned row = blockIdx.y * columns;
    transform_product(spectra + blockIdx.x * size + bin % Rows * columns, bin / Rows,
                      templates + task.spectrum_of(trial) * size + row,
                      products + (blockIdx.z * gridDim.x + blockIdx.x) * size + row);
}

/// Lane k gets the warp's largest words[k]. Each round halves the words that a lane keeps, so 32
/// maxima cost 31 shuffles.
template <int Half = 16>
__device__ __forceinline__ unsigned transposed_maximum(unsigned (&words)[32])
{
    const bool upper = (threadIdx.x & Half) != 0;
#pragma unroll
    for (int k = 0; k < Half; ++k) {
        const unsigned given = upper ? words[k] : words[k + Half];
        const unsigned kept = upper ? words[k + Half] : words[k];
        words[k] = max(kept, __shfl_xor_sync(~0U, given, Half));
    }
    if constexpr (Half > 1)
        return transposed_maximum<Half / 2>(words);
    else
        return words[0];
}

/// The lags of one column of a product, whose rows are transformed.
template <int Rows>
__device__ __forceinline__ void finish_column(const float2* __restrict__ product, unsigned column,
                                              float2 (&lags)[Rows])
{
    product += column;
    float2 values[Rows];
#pragma unroll
    for (int row = 0; row < Rows; ++row)
        values[row] = product[row * columns];
    twiddles(column, Rows * columns).apply(values);
    register_fft::forward<Rows>(values, lags);
}

/// Block (columns, window, template) finishes the transform. A thread owns a column, so a warp
/// holds one cell of lags in each row, and only the cells' peaks are written. Reading the
/// products bounds it.
template <int Rows>
__global__ void __launch_bounds__(column_threads)
    correlate_columns(const float2* __restrict__ products, bank_shape shape,
                      std::uint32_t* __restrict__ peaks)
{
    // Last written, first read: those products are still in the L2 cache.
    const unsigned which = gridDim.z - 1 - blockIdx.z;
    const unsigned column = blockIdx.x * column_threads + threadIdx.x;
    const unsigned lane = threadIdx.x % 32;
    products += std::size_t{which * gridDim.y + blockIdx.y} * Rows * columns;
    peaks += (blockIdx.y * shape.templates + which) * 2 * shape.cells;

    float2 lags[Rows];
    finish_column(products, column, lags);

#pragma unroll
    for (int first_row = 0; first_row < Rows; first_row += 16) {
        unsigned words[32] = {};
#pragma unroll
        for (int row = 0; row < (Rows < 16 ? Rows : 16); ++row) {
            const float2 lag = lags[first_row + row];
            words[2 * row] = (__float_as_uint(lag.x) & cell_peak::height_mask) | lane;
            words[2 * row + 1] = (__float_as_uint(lag.y) & cell_peak::height_mask) | lane;
        }
        const unsigned peak = transposed_maximum(words);
        const unsigned cell = ((first_row + lane / 2) * columns + column) / cell_peak::lags;
        if (cell < shape.cells)
            peaks[lane % 2 * shape.cells + cell] = peak;
    }
}

/// The warp raises the peaks of the cells that it holds, one in each row.
template <int Rows>
__device__ __forceinline__ void raise_peaks(const float (&sums)[Rows], unsigned column,
                                            const score_task& task, unsigned trial, unsigned cells)
{
    const unsigned lane = threadIdx.x % 32;
    auto* peaks = reinterpret_cast<unsigned long long*>(task.peaks_of(blockIdx.y, trial, cells));
    constexpr int at_once = Rows < 32 ? Rows : 32;
#pragma unroll
    for (int first_row = 0; first_row < Rows; first_row += at_once) {
        unsigned words[32] = {};
#pragma unroll
        for (int row = 0; row < at_once; ++row)
            words[row] = (__float_as_uint(sums[first_row + row]) & cell_peak::height_mask) | lane;
        unsigned word = words[0];
        if constexpr (at_once > 1)
            word = transposed_maximum<at_once / 2>(words);
#pragma unroll
        for (int apart = at_once; apart < 32; apart *= 2)
            word = max(word, __shfl_xor_sync(~0U, word, apart));
        const unsigned long long key = task.key(word, trial);
        const unsigned cell = ((first_row + lane) * columns + column) / cell_peak::lags;
        if (cell < cells)
            atomicMax(peaks + cell, key);
    }
}

/// Block (columns, dwell, trial) finishes the transforms of a dwell's windows, and sums their
/// weighted powers in registers. A thread owns a column. Reading the products bounds it.
template <int Rows>
__global__ void __launch_bounds__(column_threads)
    score_columns(const float2* __restrict__ products, score_task task, unsigned first,
                  unsigned cells)
{
    const unsigned which = gridDim.z - 1 - blockIdx.z;
    const unsigned trial = first + which;
    const unsigned column = blockIdx.x * column_threads + threadIdx.x;
    const auto windows = static_cast<unsigned>(task.dwell_windows);
    products += std::size_t{which * gridDim.y + blockIdx.y} * windows * Rows * columns;

    float sums[Rows] = {};
    for (unsigned window = 0; window < windows; ++window, products += Rows * columns) {
        const float* weights =
            task.weights_of(blockIdx.y * windows + window, trial, cells) + column;
        float2 lags[Rows];
        finish_column(products, column, lags);
#pragma unroll
        for (int row = 0; row < Rows; ++row) {
            const unsigned lag = row * columns + column;
            const float weight =
                lag < cells * cell_peak::lags ? __ldg(weights + row * columns) : 0.0F;
            sums[row] += power({lags[row].x * weight, lags[row].y * weight});
        }
    }
    if (task.scores == nullptr)
        return raise_peaks(sums, column, task, trial, cells);
#pragma unroll
    for (int row = 0; row < Rows; ++row)
        if (const unsigned lag = row * columns + column; lag < task.lags)
            task.score_of(blockIdx.y, lag, trial) = sqrtf(sums[row]);
}

template <int Rows>
class cuda_bank final : public correlator_bank
{
public:
    cuda_bank(cuda_device& gpu, const bank_shape& shape)
        : d_gpu(gpu), d_shape(shape), d_templates(gpu.allocate<float2>(shape.templates * size)),
          d_spectra(gpu.allocate<float2>(shape.windows * size)),
          d_products(gpu.allocate<float2>(products_for(std::max(shape.templates, shape.trials))))
    {
    }

    void set_template(std::size_t index, const std::vector<cfloat>& values) override
    {
        d_gpu.copy(d_products.data(), values.data(), size * sizeof(cfloat), stream_id::compute);
        transform(d_products.data(), 1, d_templates.data() + index * size);
        d_gpu.synchronize();
    }

    void reserve(std::size_t templates) override
    {
        grow(d_gpu, d_templates, templates * size);
        grow(d_gpu, d_products, products_for(templates));
    }

    void correlate(const cfloat* windows, std::size_t count, const template_choice& chosen,
                   std::uint32_t* peaks) override
    {
        bank_shape written = d_shape;
        written.templates = chosen.count;
        const auto window_count = static_cast<unsigned>(count);
        transform(reinterpret_cast<const float2*>(windows), window_count, d_spectra.data());
        const std::size_t group = group_for(count, chosen.count);
        for (std::size_t first = 0; first < chosen.count; first += group) {
            const auto templates = static_cast<unsigned>(std::min(group, chosen.count - first));
            d_gpu.launch(correlate_rows,
                         {{window_count, Rows, templates}, row_threads, row_fft::shared_bytes},
                         d_spectra.data(), d_templates.data(), chosen, first, d_products.data());
            d_gpu.launch(correlate_columns<Rows>,
                         {{columns / column_threads, window_count, templates}, column_threads},
                         d_products.data(), written, peaks + first * 2 * d_shape.cells);
        }
    }

    void score(const score_task& task) override
    {
        const auto windows = static_cast<unsigned>(task.dwells * task.dwell_windows);
        transform(reinterpret_cast<const float2*>(task.windows), windows, d_spectra.data());
        const auto all = static_cast<unsigned>(task.trials());
        const auto group = static_cast<unsigned>(group_for(windows, all));
        for (unsigned first = 0; first < all; first += group) {
            const unsigned trials = std::min(group, all - first);
            d_gpu.launch(score_rows<Rows>,
                         {{windows, Rows, trials}, row_threads, row_fft::shared_bytes},
                         d_spectra.data(), d_templates.data(), task, first, d_products.data());
            d_gpu.launch(score_columns<Rows>,
                         {{columns / column_threads, static_cast<unsigned>(task.dwells), trials},
                          column_threads},
                         d_products.data(), task, first, static_cast<unsigned>(d_shape.cells));
        }
    }

private:
    static constexpr std::size_t size = Rows * columns;

    /// Equal groups of `count` templates, whose products with `windows` fit between the kernels.
    std::size_t group_for(std::size_t windows, std::size_t count) const
    {
        return ceil_div(count, ceil_div(count, d_products.size() / (windows * size)));
    }

    std::size_t products_for(std::size_t templates) const
    {
        return d_spectra.size() *
               std::clamp<std::size_t>(product_bytes / d_spectra.bytes(), 1, templates);
    }

    void transform(const float2* windows, unsigned count, float2* spectra)
    {
        d_gpu.launch(transform_columns<Rows>, {{columns / column_threads, count}, column_threads},
                     windows, spectra);
        d_gpu.launch(transform_rows, {count * Rows, row_threads, row_fft::shared_bytes}, spectra);
    }

    cuda_device& d_gpu;
    bank_shape d_shape;
    buffer<float2> d_templates, d_spectra, d_products;
};

template <int Rows = 1>
std::unique_ptr<correlator_bank> make_bank(cuda_device& gpu, const bank_shape& shape)
{
    if constexpr (Rows * columns < bank_shape::largest_size)
        if (shape.size > Rows * columns)
            return make_bank<2 * Rows>(gpu, shape);
    return std::make_unique<cuda_bank<Rows>>(gpu, shape);
}

} // namespace

std::unique_ptr<correlator_bank> correlator_bank::make(cuda_device& gpu, const bank_shape& shape)
{
    return make_bank(gpu, shape);
}

} // namespace gr::gpudsp
