# SPDX-License-Identifier: GPL-3.0-or-later
"""Blocks with several inputs pair the samples that rx_time says belong together."""

import time

import numpy as np
import pytest
from block_rig import ENDLESS, Feed, Rig
from block_table import CASES
from gnuradio import blocks, gpudsp, gr
from gnuradio import filter as filters

from support import Rows, assert_logged, noise, relative_error, run, source, tag, until, wait

SIZE, RATE, EPOCH = 16, 1e6, 1_800_000_000


def stamps(instants, rate=RATE):
    """The tags of a radio that delivered the samples with these numbers."""
    firsts = np.flatnonzero(np.diff(instants, prepend=-np.inf) != 1)
    return [tag(int(i), "rx_time", (EPOCH, instants[i] / rate)) for i in firsts]


def with_gaps(start, end, *gaps):
    instants = np.arange(start, end)
    for first, last in gaps:
        instants = instants[(instants < first) | (instants >= last)]
    return instants


def stretches(instants):
    return np.split(instants, np.flatnonzero(np.diff(instants) != 1) + 1)


class Cross:
    """The cross-spectrum of single frames, which any slip changes."""

    def __init__(self, backend, sources, rate=RATE, paths=((), ())):
        self.block = gpudsp.spectrum_averager(
            SIZE, 1, window="rectangular", inputs=2, sample_rate=rate, backend=backend
        )
        self.graph, self.sinks = gr.top_block(), [Rows(SIZE), Rows(SIZE), Rows(2 * SIZE)]
        for port, each in enumerate(sources):
            self.graph.connect(each, *paths[port], (self.block, port))
        for port, sink in enumerate(self.sinks):
            self.graph.connect((self.block, port), sink)

    def assert_pairs(self, signals, shared):
        """It has used the samples with these numbers from both signals, and dated them rightly."""
        whole = [each[: len(each) // SIZE * SIZE] for each in stretches(shared)]
        frames = np.concatenate(whole).reshape(-1, SIZE)
        x, y = (np.fft.fftshift(np.fft.fft(s[frames].astype(complex)), 1) / SIZE for s in signals)
        assert self.block.error() == ""
        assert relative_error(self.sinks[2].rows.view("c8"), x.conj() * y) < 1e-5
        times = [row["rx_time"][0] - EPOCH + row["rx_time"][1] for row in self.sinks[2].tags]
        assert times == pytest.approx(frames[:, 0] / RATE, abs=1e-9)


def crossed(backend, instants, tags=None, rate=RATE):
    signals = [noise(max(map(max, instants)) + 1, seed) for seed in (1, 2)]
    tags = tags or [stamps(each) for each in instants]
    sources = [source(x[at], own) for x, at, own in zip(signals, instants, tags, strict=True)]
    cross = Cross(backend, sources, rate)
    run(cross.graph)
    return cross, signals


@pytest.mark.parametrize("seed", range(24))
def test_any_starts_gaps_and_cuts_give_the_instants_that_both_inputs_have(backend, seed):
    random, count = np.random.default_rng(seed), 3000

    def some_gaps(most):
        firsts = random.integers(0, count - 400, random.integers(0, most + 1))
        return [(first, first + random.choice([1, 2, 30, 200])) for first in firsts]

    common = some_gaps(2)
    starts = random.choice([0, 0, 1, 150], 2)
    instants = [with_gaps(start, count, *common, *some_gaps(4)) for start in starts]
    signals = [noise(count, seed), noise(count, seed + 100)]
    sources = [Feed(x[at], tags=stamps(at)) for x, at in zip(signals, instants, strict=True)]
    for feed in sources:
        feed.set_max_noutput_items(int(random.choice([7, 50, count])))
    cross, shared = Cross(backend, sources), np.intersect1d(*instants)
    run(cross.graph)
    cross.assert_pairs(signals, shared)
    earliest = min(each[0] for each in instants)
    assert cross.block.samples_read() == len(shared)
    assert cross.block.samples_lost() == count - earliest - len(shared)
    assert cross.block.gaps() == len(stretches(shared)) - (shared[0] == earliest)


def test_a_gap_may_be_longer_than_the_buffers():
    signals, end = [noise(1000, 1), noise(1000, 2)], 3_000_000
    late = with_gaps(0, end, (1000, end - 1000))
    feeds = [Feed(signals[0], end, stamps(np.arange(1))), Feed(signals[1], 2000, stamps(late))]
    cross = Cross("cpu", feeds)
    run(cross.graph)
    cross.assert_pairs([np.resize(x, end) for x in signals], late)


@pytest.mark.parametrize("tagged", [0, 1])
def test_an_input_without_tags(backend, tagged):
    """A later input keeps step with the first, and a first one is unbroken."""
    broken = with_gaps(0, 900, (200, 333))
    instants = [broken, broken] if tagged == 0 else [np.arange(900), broken]
    tags = [stamps(broken) if port == tagged else [] for port in (0, 1)]
    cross, signals = crossed(backend, instants, tags)
    cross.assert_pairs(signals, broken)
    assert (cross.block.gaps(), cross.block.samples_lost()) == (1, 133)


@pytest.mark.parametrize("stating", [0, 1])
def test_the_rate_may_come_from_either_input(stating):
    instants = [with_gaps(0, 900, (500, 520)), with_gaps(40, 900, (200, 333))]
    tags = [stamps(each) for each in instants]
    tags[stating].append(tag(0, "rx_rate", RATE))
    cross, signals = crossed("cpu", instants, tags, rate=1)
    cross.assert_pairs(signals, np.intersect1d(*instants))


@pytest.mark.parametrize("late", [0.3, 0.5, -0.5])
def test_half_a_sample_between_the_clocks_is_no_slip(late):
    tags = [[tag(0, "rx_time", (EPOCH, 1e-3 + by / RATE))] for by in (0, late)]
    cross, signals = crossed("cpu", [np.arange(1000, 1320)] * 2, tags)
    cross.assert_pairs(signals, np.arange(1000, 1320))


@pytest.mark.parametrize("shorter", [0, 1])
def test_recordings_of_different_lengths_stay_paired_when_they_loop(shorter):
    once = [np.arange(320 if port == shorter else 400) for port in (0, 1)]
    cross, signals = crossed("cpu", [np.tile(each, 3) for each in once])
    cross.assert_pairs(signals, np.tile(np.arange(320), 3))


def test_a_retune_or_a_gap_of_unknown_length_on_the_second_input_ends_the_segment():
    tuning = [tag(0, "rx_freq", 1e8), tag(24, "rx_freq", 2e8)]
    overflow = [tag(60, "rx_freq", 2e8), tag(60, "rx_rate", RATE)]
    cross, _ = crossed("cpu", [np.arange(80)] * 2, [[], tuning + overflow])
    assert [row["sample"] for row in cross.sinks[0].tags] == [0, 24, 40, 60]
    assert (cross.block.retunes(), cross.block.gaps()) == (1, 1)


def test_the_first_inputs_tags_keep_their_samples():
    instants = [np.arange(200), with_gaps(0, 200, (32, 100))]
    tags = [stamps(each) for each in instants]
    tags[0] += [tag(50, "gone", True), tag(60, "rx_freq", 5e6), tag(116, "mark", True)]
    rows = crossed("cpu", instants, tags)[0].sinks[0].tags
    assert [i for i, row in enumerate(rows) if "mark" in row or "gone" in row] == [3]
    assert [row.get("rx_freq") for row in rows[:3]] == [None, None, 5e6]


def test_inputs_with_no_time_in_common_are_an_error(capfd):
    cross, _ = crossed("cpu", [np.arange(100), np.arange(5000, 5100)])
    assert "no time in common" in cross.block.error()
    assert_logged(capfd, "input 0 is 0.005 s behind input 1")


@pytest.mark.parametrize("rewired", [0, 1])
def test_what_one_input_loses_when_it_is_rewired_the_other_skips(backend, rewired):
    signals = [noise(960, 1), noise(960, 2)]
    feeds = [Feed(x, tags=stamps(np.arange(1))) for x in signals]
    cross, feed = Cross(backend, feeds), feeds[rewired]
    feeds[0].allowed = feeds[1].allowed = 320
    cross.graph.start()
    until(lambda: cross.block.samples_read() == 320)
    with feed.writing_late(cross.graph):
        feed.allowed = 500
        cross.graph.disconnect(feed, (cross.block, rewired))
        cross.graph.connect(feed, gpudsp.peak_reducer(2, 2), (cross.block, rewired))
    feeds[0].allowed = feeds[1].allowed = 960
    wait(cross.graph)
    cross.assert_pairs(signals, with_gaps(0, 960, (320, 500)))
    assert (cross.block.gaps(), cross.block.samples_lost()) == (1, 180)


@pytest.mark.parametrize("delayed", [0, 1])
def test_a_shared_source_stays_paired_through_unlock(backend, delayed):
    """unlock() empties the Delay as well, which the other input makes up for."""
    x, paths = noise(960), [[], []]
    paths[delayed] = [blocks.delay(8, 16)]
    feed = Feed(x)
    cross, feed.allowed = Cross(backend, [feed, feed], paths=paths), 320
    cross.graph.start()
    until(lambda: cross.block.samples_read() == 320)
    time.sleep(0.1)
    with feed.writing_late(cross.graph):
        feed.allowed = 400
    feed.allowed = ENDLESS
    wait(cross.graph)
    got = cross.sinks[delayed].rows[-30:], cross.sinks[1 - delayed].rows[-31:-1]
    np.testing.assert_allclose(*got, atol=1e-3)
    assert cross.block.gaps() == 1


def test_a_backlog_of_unknown_worth_does_not_part_the_inputs_of_a_shared_source():
    """What waits at an adder's first input says nothing of the source on its second."""
    feed, adder = Feed(noise(960)), blocks.add_cc()
    cross, feed.allowed = Cross("cpu", [feed, adder]), 320
    cross.graph.connect(blocks.null_source(8), (adder, 0))
    cross.graph.connect(feed, (adder, 1))
    cross.graph.start()
    until(lambda: all(len(sink.rows) == 320 // SIZE for sink in cross.sinks))
    cross.graph.lock()
    cross.graph.unlock()
    feed.allowed = ENDLESS
    wait(cross.graph)
    assert (cross.block.samples_read(), cross.block.gaps()) == (960, 0)
    np.testing.assert_allclose(cross.sinks[0].rows, cross.sinks[1].rows, atol=1e-3)


@pytest.mark.parametrize("delayed", [0, 1])
@pytest.mark.parametrize("delay", [6, 300])
@pytest.mark.parametrize("starts", [(0, 0), (64, 0), (0, 64)])
@pytest.mark.parametrize("gaps", [(), (0,), (1,), (0, 1)])
def test_a_delay_stays_while_starts_and_gaps_are_aligned(delayed, delay, starts, gaps):
    """One input hears the sky early, and a stock Delay makes up for that."""
    sky, sources, paths = noise(4000), [], [[], []]
    paths[delayed] = [blocks.delay(8, delay)]
    for port in 0, 1:
        at = with_gaps(starts[port], 3000, *[(1000, 1100)] * (port in gaps))
        sources.append(source(sky[at + delay * (port == delayed)], stamps(at)))
    cross = Cross("cpu", sources, paths=paths)
    run(cross.graph)
    filled = -(-(delay + 64) // SIZE)  # The Delay begins with zeros.
    assert len(cross.sinks[0].rows) > 150
    np.testing.assert_allclose(*(sink.rows[filled:] for sink in cross.sinks[:2]), atol=1e-3)
    if starts == (0, 0) and not gaps:
        assert (cross.block.samples_read(), cross.block.gaps()) == (3000, 0)
    assert cross.block.samples_lost() >= 100 * bool(gaps)


@pytest.mark.parametrize("ours", [False, True])
def test_a_delay_stays_through_a_decimator(ours):
    def halving():
        if ours:
            return gpudsp.fir_filter([1.0], 2, sample_rate=2 * RATE, backend="cpu")
        return filters.fir_filter_ccf(2, [1.0])

    sky = noise(4000)
    sources = [source(x, stamps(np.arange(1))) for x in (sky, sky[64:])]
    cross = Cross("cpu", sources, paths=[[halving()], [blocks.delay(8, 64), halving()]])
    run(cross.graph)
    assert (cross.block.samples_read(), cross.block.gaps()) == (2000, 0)
    np.testing.assert_allclose(*(sink.rows[2:] for sink in cross.sinks[:2]), atol=1e-3)


@pytest.mark.parametrize("case", [case for case in CASES if len(case.inputs()) > 1], ids=str)
def test_every_such_block_waits_for_its_last_input(case, backend):
    """The first input begins 7 items early."""
    inputs = case.inputs()
    early = Rig(case, backend, [np.r_[inputs[0][-7:], inputs[0]], *inputs[1:]])
    for port, feed in enumerate(early.feeds[:-1]):
        feed.items = feed.items if port == 0 else np.r_[feed.items[-7:], feed.items]
        feed.count, feed.tags = len(feed.items), stamps(np.arange(1), case.rate)
    early.feeds[-1].tags = stamps(np.arange(7, 8), case.rate)
    np.testing.assert_array_equal(early.run(), Rig(case, backend).run())
    assert early.block.samples_lost() == 7


@pytest.mark.parametrize("starts", [(0, 0, 0), (50, 0, 700), (50, 2500, 0)])
def test_antennas_keep_their_subframes_counted_from_the_first_ones_start(backend, starts):
    length, begin = 1920, 100
    grids = noise(3 * 6 * 14 * 72).reshape(3, -1, 72)
    signals = gpudsp.ofdm_modulate(grids, 128, backend="cpu")
    block = gpudsp.ofdm_demodulator(128, 3, start=begin - starts[0], backend=backend)
    graph, sinks = gr.top_block(), [Rows(2 * 14 * 72) for _ in starts]
    for port, start in enumerate(starts):
        lost = [(begin + 3 * length, begin + 3 * length + 300)] if port == 2 else []
        instants = with_gaps(start, begin + 6 * length, *lost)
        x = np.r_[noise(begin), signals[port]][instants]
        graph.connect(source(x, stamps(instants, 1.92e6)), (block, port), sinks[port])
    run(graph)
    subframes = [i for i in (0, 1, 2, 4, 5) if begin + i * length >= max(starts)]
    wanted = grids.reshape(3, 6, -1)[:, subframes]
    assert relative_error(np.array([sink.rows.view("c8") for sink in sinks]), wanted) < 1e-6
