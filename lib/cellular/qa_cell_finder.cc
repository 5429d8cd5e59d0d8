// SPDX-License-Identifier: GPL-3.0-or-later
#include "cellular/umts_frames.h"
#include "core/qa_support.h"

namespace gr::gpudsp::qa {
namespace {

GPUDSP_ON_EACH_BACKEND(cells);

TEST_P(cells, what_does_not_fit_is_refused_before_the_back_end_sees_it)
{
    const auto on = device::open(options(), "test");
    cell_search_config config{3.84e6, 0, 300.0};
    config.ids = {1};
    umts_frames frames(*on, settings_of(radio_system::umts, config));
    const std::vector<cfloat> values(umts_frames::size + 1);
    EXPECT_THROW(frames.baseband().load(values.data(), values.size()), std::logic_error);
    frames.baseband().load(values.data(), umts_frames::size);
    EXPECT_THROW(frames.baseband().peaks(values.size()), std::logic_error);
    EXPECT_THROW(frames.search(-4, 0), std::logic_error);
    EXPECT_THROW(frames.search(0, 4, 2), std::logic_error);
    EXPECT_EQ(frames.search(-3, 3, 2).size(), 1U);
    EXPECT_THROW(periodic_filter(8, 16, [](int) { return 1; })(values), std::logic_error);
}

TEST_P(cells, dwells_follow_each_other_and_each_report_comes_before_the_next_search)
{
    const stored_signal x = store(noise(12500, 1), sample_format::cf32);
    const auto job = make_cell_search(radio_system::gps, {2e6, 0, 0.0, 0.0025, 0.0}, options());
    EXPECT_EQ(job->submit(x.view()), 5000U);
    EXPECT_EQ(job->submit(x.view().after(5000, job->info())), 0U);
    job->reset();
    for (const unsigned cut_seed : {0, 1, 2}) {
        std::vector<std::uint64_t> searched;
        const auto note = [&](const cell_report& report) {
            searched.insert(searched.end(), {report.first_sample, report.count});
        };
        run(*job, x.view(), note, cut_seed);
        EXPECT_EQ(searched, (std::vector<std::uint64_t>{0, 5000, 5000, 5000, 10000, 2500}));
    }
}

} // namespace
} // namespace gr::gpudsp::qa
