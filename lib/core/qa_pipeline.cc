// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/pipelined_engine.h"
#include "core/qa_support.h"

#include <numeric>

namespace gr::gpudsp {
namespace {

/// Hands back each frame of `size` floats, one every `hop`, so every sample's route is visible.
class frame_copier final : public pipelined_row_engine
{
public:
    frame_copier(const engine_options& options, std::size_t size, std::size_t hop,
                 std::size_t batch)
        : pipelined_row_engine(options, "frame_copier"), d_size(size), d_hop(hop)
    {
        open_pipeline({sizeof(float), 1, size, batch, size * sizeof(float)});
    }

    std::vector<std::size_t> row_sizes() const override { return {d_size}; }

private:
    step_outcome step(const step_input& input) override
    {
        if (input.count < d_size)
            return {};
        backend().copy(input.result, input.data[0], row_bytes(), stream_id::compute);
        return {d_hop, announce(input, {1, {}, input.first, d_hop})};
    }

    void restart() override {}

    std::size_t d_size, d_hop;
};

std::vector<float> ramp(std::size_t count)
{
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return values;
}

std::vector<float> frames_of(const std::vector<float>& x, std::size_t size, std::size_t hop)
{
    std::vector<float> frames;
    for (std::size_t first = 0; first + size <= x.size(); first += hop)
        frames.insert(frames.end(), &x[first], &x[first] + size);
    return frames;
}

GPUDSP_ON_EACH_BACKEND(pipeline_on_each_backend);

TEST_P(pipeline_on_each_backend, every_frame_arrives_whole_wherever_the_stream_lies_or_is_cut)
{
    std::mt19937 random(1);
    const auto owner = device::open(options(), "test");
    for (unsigned trial = 1; trial <= 40; ++trial) {
        const std::size_t size = 1 + random() % 200;
        const std::size_t hop = 1 + random() % size;
        const std::vector<float> x = ramp(random() % 3000);
        frame_copier job(options(), size, hop, 1 + random() % 500);
        EXPECT_EQ(qa::run_rows(job, {{x.data()}, x.size()}, trial)[0], frames_of(x, size, hop));
        if (owner->is_gpu()) {
            const auto resident = owner->upload(x);
            EXPECT_EQ(
                qa::run_rows(job, {{resident.data()}, x.size(), memory_space::device}, trial)[0],
                frames_of(x, size, hop));
        }
    }
}

TEST_P(pipeline_on_each_backend, results_come_from_the_samples_that_were_taken_and_no_others)
{
    std::mt19937 random(2);
    const auto owner = device::open(options(), "test");
    const memory_space own = owner->is_gpu() ? memory_space::device : memory_space::host;
    for (int trial = 0; trial < 200; ++trial) {
        const std::size_t size = 2 + random() % 60;
        const std::size_t hop = 1 + random() % size;
        frame_copier job(options(), size, hop, 100);
        std::vector<float> x = ramp(4000), got;
        const auto keep = [&](const row_batch& batch) {
            got.insert(got.end(), batch.planes[0], batch.planes[0] + size);
        };
        // As in a ring that wraps, the rest may be offered from another place, and less of it.
        const std::array places{owner->upload(x), owner->upload(x)};
        std::size_t taken = 0;
        for (std::size_t offers = 1 + random() % 8; offers > 0; --offers) {
            const float* from = places[random() % 4 / 3].data() + taken;
            taken += job.submit({{from}, 1 + random() % 500, own});
            if (random() % 4 == 0)
                while (job.released() < taken)
                    job.wait();
            for (const buffer<float>& place : places)
                owner->zero(place.data(), job.released() * sizeof(float), stream_id::compute);
            owner->synchronize();
            for (std::size_t results = random() % 6; results > 0; --results)
                if (const row_batch* batch = job.collect())
                    keep(*batch);
        }
        finish(job, keep);
        x.resize(taken);
        ASSERT_EQ(got, frames_of(x, size, hop)) << "trial " << trial;
    }
}

TEST_P(pipeline_on_each_backend, released_input_may_be_overwritten)
{
    const std::vector<float> x = ramp(4000);
    const auto owner = device::open(options(), "test");
    const auto piece = owner->allocate_host<float>(100);
    frame_copier job(options(), 64, 48, 256);
    std::vector<float> got;
    const auto keep = [&](const row_batch& batch) {
        got.insert(got.end(), batch.planes[0], batch.planes[0] + 64);
    };
    for (std::size_t first = 0; first < x.size(); first += piece.size()) {
        std::copy_n(&x[first], piece.size(), piece.data());
        feed(job, {{piece.data()}, piece.size()}, keep);
        while (job.released() < first + piece.size())
            job.wait();
    }
    finish(job, keep);
    EXPECT_EQ(got, frames_of(x, 64, 48));
}

TEST_P(pipeline_on_each_backend, input_is_refused_while_results_go_uncollected)
{
    const std::vector<float> x = ramp(100000);
    frame_copier job(options(), 10, 10, 100);
    samples rest{{x.data()}, x.size()};
    for (int attempt = 0; attempt < 100; ++attempt) {
        rest = rest.after(job.submit(rest), sizeof(float));
        job.wait();
    }
    EXPECT_LE(x.size() - rest.count, 200U);
    EXPECT_TRUE(job.busy());
    job.reset();
    EXPECT_FALSE(job.busy());
    EXPECT_EQ(job.collect(), nullptr);
}

} // namespace
} // namespace gr::gpudsp
