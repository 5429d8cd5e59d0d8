// SPDX-License-Identifier: GPL-3.0-or-later
#include "packets/byte_order_finder.h"
#include "packets/packet_sequencer.h"

#include <gtest/gtest.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <complex>
#include <functional>
#include <random>

namespace gr::gpudsp::qa {

namespace {

using bytes = std::vector<std::uint8_t>;

constexpr std::size_t ip_at = 14, udp_at = 34, payload_at = 42;
const packet_config vita{1e6};
const packet_config counted{1e6, 4991, packet_protocol::counter};

bytes words(std::initializer_list<std::uint32_t> values)
{
    bytes out;
    for (const std::uint32_t value : values)
        for (const int shift : {24, 16, 8, 0})
            out.push_back(value >> shift);
    return out;
}

void put16(bytes& frame, std::size_t at, std::size_t value)
{
    frame[at] = value >> 8;
    frame[at + 1] = value;
}

void sign(bytes& frame)
{
    put16(frame, ip_at + 10, 0);
    std::size_t sum = 0;
    for (std::size_t i = ip_at; i < udp_at; i += 2)
        sum += frame[i] * 256 + frame[i + 1];
    put16(frame, ip_at + 10, 0xffff - sum % 0xffff);
}

bytes frame_of(const bytes& payload)
{
    bytes frame(payload_at + payload.size());
    put16(frame, 12, 0x0800);
    frame[ip_at] = 0x45;
    put16(frame, ip_at + 2, frame.size() - ip_at);
    frame[ip_at + 9] = 17;
    put16(frame, udp_at + 2, 4991);
    put16(frame, udp_at + 4, frame.size() - udp_at);
    std::copy(payload.begin(), payload.end(), frame.begin() + payload_at);
    sign(frame);
    return frame;
}

sample_packet parsed(const bytes& frame, const packet_config& config = vita)
{
    return parse_frame({frame.data(), frame.size()}, config);
}

packet_verdict verdict_on(std::initializer_list<std::uint32_t> payload)
{
    return parsed(frame_of(words(payload))).verdict;
}

/// Stream 77, a class, UTC and picoseconds, count 5, two samples and a trailer.
const bytes full_packet =
    words({0x1c65000a, 77, 0x00123456, 1, 1700000000, 0x3a, 0x35294400, 0x0102fffe, 0x7fff8000, 0});

TEST(packets, every_field_of_vita49_is_found)
{
    bytes frame = frame_of(full_packet);
    frame.insert(frame.begin() + 12, {0x81, 0x00, 0x00, 0x07}); // A VLAN tag,
    frame.resize(frame.size() + 5);                             // and padding.
    const sample_packet packet = parsed(frame);
    ASSERT_EQ(packet.verdict, packet_verdict::good);
    EXPECT_EQ(packet.number, 5U);
    EXPECT_EQ(packet.stream_id, 77U);
    EXPECT_EQ(packet.time.value_or(timestamp()) - timestamp{1700000000}, 0.25);
    ASSERT_EQ(packet.count, 2U);
    std::array<std::int16_t, 4> values{};
    copy_samples(packet, vita, 0, 2, values.data());
    EXPECT_EQ(values, (std::array<std::int16_t, 4>{258, -2, 32767, -32768}));
}

TEST(packets, each_kind_of_time_stamp_is_read)
{
    const auto seconds = [](std::initializer_list<std::uint32_t> payload) {
        return parsed(frame_of(words(payload))).time.value_or(timestamp{-1}) - timestamp();
    };
    EXPECT_EQ(seconds({0x00500005, 9, 0, 500000, 0}), 9.5);  // Samples within the second.
    EXPECT_EQ(seconds({0x00700005, 9, 0, 2500000, 0}), 2.5); // A free-running count.
    EXPECT_EQ(seconds({0x00100004, 0, 3250000, 0}), 3.25);
    EXPECT_EQ(seconds({0x00400003, 9, 0}), -1); // Whole seconds do not date a sample.
}

TEST(packets, pad_bits_are_not_samples)
{
    packet_config config = vita;
    config.format = sample_format::ci8;
    EXPECT_EQ(parsed(frame_of(words({0x08000005, 16U << 27, 0, 1, 2})), config).count, 3U);
}

TEST(packets, what_is_broken_is_malformed_and_what_is_foreign_is_ignored)
{
    const auto malformed = packet_verdict::malformed, ignored = packet_verdict::ignored;
    EXPECT_EQ(verdict_on({0x00000003, 0}), malformed);               // Shorter than it says.
    EXPECT_EQ(verdict_on({0x1c600003, 0, 0}), malformed);            // No room for its fields.
    EXPECT_EQ(verdict_on({0x90000002, 0}), malformed);               // A reserved type.
    EXPECT_EQ(verdict_on({0x00600005, 9, 0xffff, 0, 0}), malformed); // Over a second's fraction.
    EXPECT_EQ(verdict_on({0x40000003, 77, 0}), ignored);             // Context.
    EXPECT_EQ(verdict_on({0x04000003, 0, 1U << 30}), ignored);       // Marked as not valid.
    EXPECT_EQ(verdict_on({0x04000003, 0, 0x40040000}), packet_verdict::good);
    EXPECT_EQ(parsed(frame_of(bytes(8 + 6)), counted).verdict, malformed); // Half a sample.

    const auto with = [](std::size_t at, std::uint8_t value, bool signed_again = true) {
        bytes frame = frame_of(full_packet);
        frame[at] = value;
        if (signed_again)
            sign(frame);
        return parsed(frame).verdict;
    };
    EXPECT_EQ(with(13, 0x06), ignored);              // ARP
    EXPECT_EQ(with(ip_at + 9, 6), ignored);          // TCP
    EXPECT_EQ(with(udp_at + 3, 0), ignored);         // Another port.
    EXPECT_EQ(with(ip_at + 6, 0x20), malformed);     // A fragment.
    EXPECT_EQ(with(ip_at + 8, 9, false), malformed); // The checksum.
    EXPECT_EQ(with(udp_at + 5, 200), malformed);
}

TEST(packets, damaged_frames_are_never_read_past_their_end)
{
    // Each frame ends where an unreadable page begins.
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* pages =
        mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(pages, MAP_FAILED);
    std::uint8_t* end = static_cast<std::uint8_t*>(pages) + page;
    ASSERT_EQ(mprotect(end, page, PROT_NONE), 0);

    std::mt19937 random(1);
    constexpr std::uint64_t trials = 100000;
    for (const packet_config& config : {vita, counted}) {
        packet_sequencer sequencer(config);
        for (std::uint64_t trial = 0; trial < trials; ++trial) {
            bytes payload = full_packet;
            payload.resize(4 + random() % 40);
            put16(payload, 2, payload.size() / 4);
            bytes frame = frame_of(payload);
            for (unsigned i = random() % 4; i > 0; --i)
                frame[12 + random() % (frame.size() - 12)] = random();
            sign(frame);
            frame.resize(random() % 8 == 0 ? random() % frame.size() : frame.size());
            const std::uint8_t* begin = std::copy_backward(frame.begin(), frame.end(), end);

            const sample_packet packet = parse_frame({begin, frame.size()}, config);
            const auto placed = sequencer.place(packet, {1000});
            if (packet.verdict == packet_verdict::good) {
                ASSERT_TRUE(packet.count > 0 && packet.samples >= begin + payload_at &&
                            packet.samples + 4 * packet.count <= end);
            }
            const timestamp stamp = placed.stamp.value_or(timestamp());
            ASSERT_TRUE(stamp.seconds >= 0 && stamp.fraction >= 0 && stamp.fraction < 1);
        }
        const packet_counts& counts = sequencer.counts();
        EXPECT_EQ(counts.accepted + counts.malformed + counts.late + counts.ignored, trials);
        EXPECT_GT(std::min({counts.accepted, counts.malformed, counts.late, counts.ignored}), 50U);
    }
    munmap(pages, 2 * page);
}

/// Packet `index` of a stream that begins at 1000 s, with 100 samples in each.
sample_packet numbered(std::uint64_t index, const packet_config& config, bool timed)
{
    sample_packet packet{packet_verdict::good, nullptr, 100, index};
    if (config.protocol == packet_protocol::vita49)
        packet.number %= 16;
    if (timed)
        packet.time = timestamp{1000} + static_cast<double>(index) * 1e-4;
    return packet;
}

TEST(packets, under_loss_and_reordering_every_accepted_sample_keeps_its_time)
{
    for (const auto& [config, timed] : {std::pair{vita, true}, {vita, false}, {counted, false}}) {
        std::mt19937 random(2);
        std::vector<std::uint64_t> order{0};
        for (std::uint64_t index = 1; index < 5000; ++index) {
            index += random() % 50 == 0 ? random() % 8 : 0;
            order.push_back(index);
            if (index > 9 && random() % 50 == 0) {
                order.insert(order.end() - 1, {index + 2, index + 1});
                index += 2;
            }
        }
        packet_sequencer sequencer(config);
        sample_clock clock(config.sample_rate);
        std::uint64_t position = 0, next = 0, gaps = 0, stamps = 0;
        for (const std::uint64_t index : order) {
            const auto placed = sequencer.place(numbered(index, config, timed), {1000});
            ASSERT_EQ(placed.accepted, index >= next) << index;
            if (!placed.accepted)
                continue;
            if (placed.stamp)
                clock.stamp(position, *placed.stamp);
            ASSERT_NEAR(clock.time_of(position) - timestamp{1000}, index * 1e-4, 1e-12);
            stamps += placed.stamp.has_value();
            gaps += index > next;
            next = index + 1;
            position += 100;
        }
        EXPECT_GT(gaps, 100U);
        EXPECT_EQ(stamps, gaps + 1);
        EXPECT_EQ(sequencer.counts().gaps, gaps);
        EXPECT_EQ(sequencer.counts().samples_lost, 100 * next - position);
        EXPECT_EQ(sequencer.counts().late, order.size() - position / 100);
    }
}

TEST(packets, a_sender_that_starts_again_is_followed_after_a_gap)
{
    for (const auto& [config, timed] : {std::pair{vita, true}, {counted, false}}) {
        packet_sequencer sequencer(config);
        sequencer.place(numbered(9000, config, timed), {2000});
        EXPECT_FALSE(sequencer.place(numbered(9000, config, timed), {2000}).accepted);
        const auto placed = sequencer.place(numbered(0, config, timed), {2005});
        EXPECT_EQ(placed.stamp.value_or(timestamp()).seconds, timed ? 1000 : 2005);
        EXPECT_TRUE(sequencer.place(numbered(1, config, timed), {2006}).accepted);
        EXPECT_EQ(sequencer.counts().gaps, 1U);
    }
}

TEST(packets, a_drifting_clock_is_followed_without_a_gap)
{
    packet_sequencer sequencer({1e6 * (1 + 1e-4)});
    int stamps = 0;
    for (std::uint64_t index = 0; index < 1000; ++index)
        stamps += sequencer.place(numbered(index, vita, true), {}).stamp.has_value();
    EXPECT_NEAR(stamps, 40, 2); // Ten samples of drift, a quarter at a time.
    EXPECT_EQ(sequencer.counts().gaps, 0U);
}

using waveform = std::function<std::complex<double>(int)>;

/// Whether 100 packets of a signal come out as they went in, when the user names no byte order.
bool survives(const waveform& sample, bool big, int count = 256)
{
    byte_order_finder finder(vita);
    for (int first = 0; first < 100 * count; first += count) {
        bytes payload = words({0x18e00007U + count, 1, 0x006a621e, 0, 0, 0, 0});
        std::vector<std::int16_t> sent, got(2 * count);
        for (int i = first; i < first + count; ++i)
            for (const double part : {sample(i).real(), sample(i).imag()}) {
                sent.push_back(std::lround(std::clamp(part, -32768.0, 32767.0)));
                payload.push_back(sent.back() >> (big ? 8 : 0));
                payload.push_back(sent.back() >> (big ? 0 : 8));
            }
        const bytes frame = frame_of(payload);
        const sample_packet packet = parsed(frame);
        finder.finds_little_endian(packet);
        copy_samples(packet, finder.config(), 0, count, got.data());
        if (got != sent)
            return false;
    }
    return true;
}

waveform noise_of(double sigma, double step = 1, int silent = 0)
{
    return [=, random = std::mt19937(1)](int i) mutable {
        std::normal_distribution<double> part(0, sigma / step);
        const std::complex value{std::round(part(random)), std::round(part(random))};
        return i < silent ? 0.0 : step * value;
    };
}

waveform tone_of(double amplitude, double cycles)
{
    return [=](int i) { return std::polar(amplitude, 6.283185307179586 * cycles * i); };
}

TEST(packets, difi_samples_are_read_in_the_order_in_which_they_were_sent)
{
    for (const bool big : {true, false}) {
        for (const double sigma : {5, 100, 3000, 9000})
            EXPECT_TRUE(survives(noise_of(sigma), big)) << sigma;
        for (const double amplitude : {300, 5000, 32767})
            for (const double cycles : {0.01, 0.125, 0.4321})
                EXPECT_TRUE(survives(tone_of(amplitude, cycles), big))
                    << amplitude << ' ' << cycles;
        EXPECT_TRUE(survives(noise_of(2000, 16), big)); // From 12 bits.
        EXPECT_TRUE(survives(noise_of(2000, 1, 80 * 256), big));
        EXPECT_TRUE(survives(noise_of(2000), big, 16));
    }
}

TEST(packets, samples_that_look_better_swapped_stay_in_the_standard_order)
{
    const auto qpsk = [random = std::mt19937(1)](int) mutable {
        return std::complex(random() % 2 != 0 ? 1e4 : -1e4, random() % 2 != 0 ? 1e4 : -1e4);
    };
    for (const int count : {2, 8, 256}) {
        EXPECT_TRUE(survives(qpsk, true, count));
        EXPECT_TRUE(survives(noise_of(8000, 256), true, count));
        for (const double clipping : {15e3, 2e4, 3e4, 1e5, 1e7})
            EXPECT_TRUE(survives(noise_of(clipping), true, count)) << clipping;
    }
    // Without whole seconds it is not DIFI.
    EXPECT_FALSE(parsed(frame_of(words({0x18200007, 1, 0, 0, 0, 0, 0}))).difi);
}

TEST(packets, one_stream_is_taken_from_several)
{
    for (const std::int64_t wanted : {-1, 8}) {
        packet_config config = vita;
        config.stream_id = wanted;
        packet_sequencer sequencer(config);
        for (std::uint64_t index = 0; index < 10; ++index) {
            sample_packet packet = numbered(index / 2, config, true);
            packet.stream_id = 7 + index % 2;
            EXPECT_EQ(sequencer.place(packet, {}).accepted, (index % 2 == 0) == (wanted < 0));
        }
        EXPECT_EQ(sequencer.counts().ignored, 5U);
    }
}

} // namespace

} // namespace gr::gpudsp::qa
