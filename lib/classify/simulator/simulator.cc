// SPDX-License-Identifier: GPL-3.0-or-later
#include "classify/simulator/simulator.h"

#include "classify/simulator/channel.h"

namespace gr::gpudsp::classify {

namespace {

struct signal_class {
    std::string label;
    waveform (*modulate)(const order&);
    int turns, rate_turns; ///< How often it comes up.
    double packets = 0.22; ///< The share of its signals that are.
    double fewest = 120;   ///< Symbols in a packet.
};

waveform outlier(const order& wanted)
{
    random_source& random = wanted.random;
    if (random.chance(0.6))
        return other_constellation(wanted);
    if (random.chance(0.62))
        return fsk(wanted, random.one_of({3, 5, 5, 7, 11, 12, 16, 16, 32, 64}));
    return random.chance(0.35) ? hops(wanted) : other_analogue(wanted);
}

const std::vector<signal_class>& classes()
{
    static const std::vector<signal_class> all = {
        {"cw", carrier, 6, 0},
        {"am", am, 5, 0},
        {"fm", fm, 11, 1},
        {"ssb", ssb, 6, 0},
        {"ook", ook, 8, 8, 0.75, 50},
        {"2fsk", [](const order& wanted) { return fsk(wanted, 2); }, 10, 9, 0.6, 50},
        {"4fsk", [](const order& wanted) { return fsk(wanted, 4); }, 7, 6, 0.25, 110},
        {"8fsk", [](const order& wanted) { return fsk(wanted, 8); }, 4, 3, 0.5, 60},
        {"gmsk", gmsk, 4, 3, 0.4},
        {"bpsk", [](const order& wanted) { return psk(wanted, 2); }, 5, 3},
        {"qpsk", [](const order& wanted) { return psk(wanted, 4); }, 8, 1},
        {"pi4dqpsk", pi4_dqpsk, 5, 3},
        {"8psk", [](const order& wanted) { return psk(wanted, 8); }, 5, 0, 0.12},
        {"qam16", [](const order& wanted) { return square_qam(wanted, 4); }, 5, 1, 0.12},
        {"qam64", [](const order& wanted) { return square_qam(wanted, 8); }, 3, 0, 0.05},
        {"ofdm", ofdm, 6, 0, 0.35},
        {"chirp", chirps, 3, 0},
        {"dsss", spread_spectrum, 3, 3},
        {"unknown", outlier, 19, 2, 0.08},
        {"noise", clutter, 7, 1}};
    return all;
}

} // namespace

std::vector<std::string> simulated_labels()
{
    return mapped(classes(), [](const signal_class& each) { return each.label; });
}

scene simulate(std::uint64_t seed, bool for_rates)
{
    std::vector<int> turns;
    for (std::size_t i = 0; i < classes().size(); ++i)
        turns.insert(turns.end(), for_rates ? classes()[i].rate_turns : classes()[i].turns,
                     static_cast<int>(i));
    random_source random(seed);
    const int label = turns[random.below(static_cast<int>(turns.size()))];
    const signal_class& kind = classes()[label];
    const bool packet = random.chance(kind.packets);
    const double length = packet               ? random.log_uniform(kind.fewest, 900)
                          : random.chance(0.4) ? random.uniform(3600, 4400)
                                               : random.log_uniform(600, 9000);
    const order wanted{length, packet, random};
    waveform sent = kind.modulate(wanted);

    // A class also comes where it looks like its kin, so that the model learns to doubt there.
    const double margin = sent.margin > 0 && random.chance(0.3) ? 0 : sent.margin;
    // Few symbols need more of it to show anything.
    const double shown =
        sent.samples.size() * (sent.symbol_rate > 0 ? sent.symbol_rate : sent.width);
    const double least =
        std::max(-2.0, (margin > 8 ? 6 : 9) * std::log10(3000 / shown) - 1.5) + margin;
    double snr =
        least + (random.chance(packet ? 0.3 : 0.6) ? random.uniform(0, 12) : random.uniform(6, 32));
    const bool steady = kind.label == "cw";
    if ((steady || kind.label == "noise") && random.chance(0.45))
        snr = least - random.uniform(0, steady ? 17 : 4);
    else if (random.chance(0.06))
        snr = random.uniform(35, 80);
    scene made = received(std::move(sent), snr, steady || kind.label == "am", wanted);
    made.label = label;
    return made;
}

} // namespace gr::gpudsp::classify
