// SPDX-License-Identifier: GPL-3.0-or-later
#include "codes/qa_fsk.h"

#include <set>

namespace gr::gpudsp {
namespace {

GPUDSP_ON_EACH_BACKEND(code_changes_on_each_backend);

constexpr fsk_signal slow{32e3, 8e3, 3e3};

using named_lag = std::pair<std::string, std::int64_t>;

TEST_P(code_changes_on_each_backend, codes_come_and_go_with_no_break_for_the_others)
{
    // Code 0 sends all the time, so a break anywhere would cost a packet.
    const std::vector<named_code> codes = qa::random_codes({256, 200, 256, 128, 240, 256, 256});
    constexpr std::int64_t third = 40 * 1024;
    std::vector<qa::cdouble> x = qa::noise(3 * third, 1, 0.05);
    const std::set<std::size_t> present[3] = {{0, 1}, {0, 2, 3, 4, 5}, {0, 1, 3, 4, 5, 6}};
    std::set<named_lag> wanted;
    for (std::int64_t start = 0; start < 3 * third; start += 1024) {
        qa::add_packet(x, slow, codes[0].bits, start, 0.2);
        wanted.emplace("code0", start);
    }
    for (std::int64_t part = 0; part < 3; ++part)
        for (std::size_t code = 1; code < codes.size(); ++code) {
            const std::int64_t start = part * third + 2100 * static_cast<std::int64_t>(code);
            qa::add_packet(x, slow, codes[code].bits, start, 0.2);
            if (present[part].count(code) > 0)
                wanted.emplace(codes[code].name, start);
        }
    const qa::stored_signal stored = qa::store(x, sample_format::cf32);

    const auto job = make_fsk_search({{codes[0], codes[1]}, slow, 1e-6, {}}, options());
    std::vector<named_lag> found;
    const auto keep = [&](const peak_batch& batch) {
        for (const code_peak& peak : batch.peaks)
            found.emplace_back(job->indexed_config().codes[peak.code].name, (peak.lag + 2) / 4 * 4);
    };
    for (std::size_t part = 0; part < 3; ++part) {
        for (std::size_t code = 1; part > 0 && code < codes.size(); ++code)
            if (present[part].count(code) > present[part - 1].count(code))
                job->add_code(codes[code]);
            else if (present[part].count(code) < present[part - 1].count(code))
                job->remove_code(codes[code].name);
        feed(*job, {{stored.bytes.data() + part * third * sizeof(cfloat)}, third}, keep);
        while (job->busy()) {
            job->wait();
            while (const peak_batch* batch = job->collect())
                keep(*batch);
        }
    }
    finish(*job, keep);
    std::sort(found.begin(), found.end());
    EXPECT_EQ(found, std::vector<named_lag>(wanted.begin(), wanted.end()));
}

TEST_P(code_changes_on_each_backend, a_search_grown_from_nothing_equals_one_made_whole)
{
    const std::vector<named_code> codes = qa::random_codes(std::vector<std::size_t>(70, 128));
    std::vector<qa::cdouble> x = qa::noise(8000, 1, 0.05);
    for (std::size_t code = 0; code < codes.size(); code += 6)
        qa::add_packet(x, slow, codes[code].bits, 100.3 * code, 0.2);
    const qa::stored_signal stored = qa::store(x, sample_format::cf32);
    code_search_config config{codes, slow, 1e-6, {}};
    const auto whole = qa::peaks_of(*make_fsk_search(config, options()), stored.view());
    ASSERT_EQ(whole.size(), 12U);

    config.codes.clear();
    config.longest_code = 128;
    const auto job = make_fsk_search(config, options());
    EXPECT_TRUE(qa::peaks_of(*job, stored.view()).empty());
    for (const named_code& code : codes)
        job->add_code(code);
    const auto grown = qa::peaks_of(*job, stored.view());
    ASSERT_EQ(grown.size(), whole.size());
    for (std::size_t i = 0; i < whole.size(); ++i)
        EXPECT_EQ(std::tie(grown[i].code, grown[i].lag, grown[i].rd),
                  std::tie(whole[i].code, whole[i].lag, whole[i].rd));
}

TEST(code_changes, a_wrong_change_is_refused_and_changes_nothing)
{
    const std::vector<named_code> codes = qa::random_codes({256, 257, 16});
    const auto job = make_fsk_search({{codes[0]}, slow, 1e-4, {}}, {"cpu"});
    const auto says = [](const std::string& message, const char* part) {
        EXPECT_NE(message.find(part), std::string::npos) << message;
    };
    says(qa::refusal([&] { job->add_code(codes[0]); }), "used only once");
    says(qa::refusal([&] { job->add_code(codes[1]); }), "at most 256 bits; give longest_code");
    says(qa::refusal([&] { job->add_code(codes[2]); }), "to stand out");
    says(qa::refusal([&] { job->remove_code("owl"); }), "\"owl\", but must be that of a code");
    EXPECT_EQ(job->config().codes.size(), 1U);
}

} // namespace
} // namespace gr::gpudsp
