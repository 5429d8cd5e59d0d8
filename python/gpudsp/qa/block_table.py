# SPDX-License-Identifier: GPL-3.0-or-later
"""Every block that reads samples, made small, with an input whose content is known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from gnuradio import gpudsp
from gnuradio.gpudsp.sim import cell_signals
from gnuradio.gpudsp.sim.scene import add_fsk_packet

from support import noise, tone

COUNT, RATE = 40_000, 1e6
BITS = np.random.default_rng(1).integers(0, 2, 256)
STARTS = [5000, 15000, 25000, 35000]
SEARCH = {"codes": {"owl": BITS}, "sample_rate": RATE, "bit_rate": 125e3}
FSK = SEARCH | {"deviation": 50e3}
TEMPLATE = noise(256, seed=9, sigma=0.3)
SUBFRAME = 14 * 72


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    arguments: dict
    #: Gives an array for each input, with an item in each row.
    inputs: Callable
    #: Fewer items than this give no result.
    frame: int
    #: Arguments, each of which is past a stated limit.
    too_large: list
    #: For a block that finds things: its port, what tells findings apart, and those to expect.
    port: str = ""
    identify: Callable = None
    planted: list = None
    #: For a block that gives rows: how many of them a bad sample may change.
    reach: int = 1
    #: Calls that change nothing in its results.
    setters: list = field(default_factory=list)
    rate: float = RATE
    takes_integers: bool = True
    variant: str = ""

    def make(self, backend, **changes):
        return getattr(gpudsp, self.name)(**self.arguments | changes, backend=backend)

    def __str__(self):
        return self.name + (self.variant and f"-{self.variant}")


def in_noise(signal):
    return [(signal + noise(len(signal), sigma=0.05)).astype(np.complex64)]


@cache
def steady():
    return in_noise(tone(COUNT, 0.125, 0.3))


def placed(packet):
    x = np.zeros(COUNT, complex)
    for start in STARTS:
        x[start : start + len(packet)] = packet
    return in_noise(x)


@cache
def fsk_packets():
    packet = np.zeros(8 * len(BITS), complex)
    add_fsk_packet(packet, BITS, 8, 0.05, 0, 0.3)
    return placed(packet)


@cache
def demodulated():
    """d and u as an ideal demodulator would give them."""
    [x] = placed(0.3 * np.repeat(2 * BITS - 1, 8))
    return [np.ascontiguousarray(x.real)] * 2


@cache
def bpsk():
    symbols = np.random.default_rng(2).choice([-0.3, 0.3], COUNT // 8)
    bins = np.fft.fft(np.repeat(symbols, 8))
    return in_noise(np.fft.ifft(bins * (abs(np.fft.fftfreq(COUNT)) < 0.11)))  # Only one cycle fits.


def vectors(*sizes):
    return lambda: [noise(20 * size, seed).reshape(20, size) for seed, size in enumerate(sizes)]


def spectrum(variant, inputs=1, reach=1, **arguments):
    return Case(
        "spectrum_averager",
        {"fft_size": 64, "averages": 4, "sample_rate": RATE, "inputs": inputs, **arguments},
        lambda: steady() * inputs,
        frame=256,
        too_large=[{"fft_size": 2**24 + 1}, {"fft_size": 2**20 + 1}, {"averages": 2**39}],
        reach=reach,
        setters=[lambda it: it.set_averages(4), lambda it: it.set_calibration(0)],
        variant=variant,
    )


def code_search(name, arguments, inputs, port="detections", position="sample", **others):
    return Case(
        name,
        arguments,
        inputs,
        frame=2000,
        too_large=[
            {"codes": {"long": np.ones(32769, np.uint8)}},
            {"codes": dict.fromkeys(map(str, range(65537)), BITS[:8])},
            {"longest_code": 2**40},
            {"bit_rate": 1e-3},
            *others.pop("too_large", []),
        ],
        port=port,
        identify=lambda found: (found["code"], round(found[position], -1)),
        planted=[("owl", start) for start in STARTS],
        setters=[lambda it: it.set_false_alarm_rate(1e-4), lambda it: it.code_names()],
        **others,
    )


def cell_search(system, rate, dwell, signal):
    """Its input is three dwells."""
    count = round(dwell * rate)
    arguments = {"sample_rate": rate, "max_offset": 0, "dwell": dwell, "interval": 0, "ids": [7]}
    return Case(
        f"{system}_search",
        arguments,
        cache(lambda: in_noise(0.1 * signal(7, rate, 3 * count, 100))),
        frame=round(1e-3 * rate),
        too_large=[{"dwell": 1e3}, {"max_offset": 1e9}, {"sample_rate": 1e12}],
        port="found",
        identify=lambda found: found["id"],
        planted=[7] * 3,
        rate=rate,
    )


RUNNING = COUNT  # The reach of a mode that remembers: later rows lack the frames that it left out.

CASES = [
    spectrum(""),
    spectrum("cross", inputs=2),
    spectrum("exponential", reach=RUNNING, averaging="exponential"),
    spectrum("max_hold", reach=RUNNING, averaging="max_hold"),
    spectrum("min_hold", reach=RUNNING, averaging="min_hold"),
    Case(
        "fx_correlator",
        {"inputs": 3, "fft_size": 64, "averages": 4, "sample_rate": RATE},
        lambda: steady() * 3,
        frame=256,
        too_large=[{"inputs": 65}, {"fft_size": 2**24}, {"delays": [0, 0, 100]}],
        setters=[lambda it: it.set_averages(4), lambda it: it.set_delays([0, 0, 0])],
    ),
    Case(
        "spectral_correlation",
        {"channels": 32, "frames": 16, "sample_rate": RATE},
        bpsk,
        frame=152,
        too_large=[
            {"channels": 2**30},
            {"frames": 2**30},
            {"frequency_bins": 2**20, "alpha_bins": 2**20},
        ],
        reach=2,
        setters=[lambda it: it.set_region(), lambda it: it.region()],
    ),
    Case(
        "fir_filter",
        {"taps": np.hanning(33) / 16, "decimation": 4, "offset": 125e3, "sample_rate": RATE},
        steady,
        frame=4,
        too_large=[{"taps": np.ones(2**20 + 1)}, {"decimation": 2**21}, {"most_taps": 2**40}],
        reach=9,
        setters=[lambda it: it.set_taps(np.hanning(33) / 16), lambda it: it.set_offset(125e3)],
    ),
    Case(
        "channelizer",
        {"channels": 16, "keep": [10, 3], "sample_rate": RATE},
        steady,
        frame=64,
        too_large=[{"channels": 2**17}, {"taps_per_channel": 65}, {"keep": [16]}],
        reach=8,
    ),
    Case(
        "fsk_demod",
        {"sample_rate": RATE, "bit_rate": 125e3, "deviation": 50e3},
        fsk_packets,
        frame=1,
        too_large=[{"bit_rate": 1e-3}],
        reach=256,
    ),
    code_search("code_correlator", FSK, demodulated, "peaks", "lag", takes_integers=False),
    code_search("fsk_receiver", FSK, fsk_packets, too_large=[{"offset": np.arange(257.0)}]),
    code_search("fsk_receiver", FSK | {"refine": "coherent"}, fsk_packets, variant="coherent"),
    code_search(
        "fsk_receiver",
        SEARCH | {"modulation": "psk"},
        cache(lambda: placed(0.3 * np.repeat(2 * BITS - 1, 8))),
        variant="psk",
    ),
    code_search(
        "tag_tracker",
        FSK | {"period": 0.01, "margin": 1e-4, "ring_seconds": 0.5, "source": "file"},
        fsk_packets,
        too_large=[{"ring_seconds": 1e9}],
    ),
    Case(
        "template_correlator",
        {"templates": {"mark": TEMPLATE}, "sample_rate": RATE},
        cache(lambda: placed(TEMPLATE)),
        frame=256,
        too_large=[{"templates": [noise(131073)]}, {"max_offset": 1e12}, {"noncoherent": 2**30}],
        port="peaks",
        identify=lambda found: found["sample"],
        planted=STARTS,
        setters=[lambda it: it.set_false_alarm_rate(1e-4)],
    ),
    Case(
        "cycle_detector",
        {"sample_rate": RATE, "window_size": 1024, "averages": 24, "false_alarm_rate": 1e-6},
        bpsk,
        frame=1024,
        too_large=[{"window_size": 2**21}, {"averages": 2**60}],
        port="cycles",
        identify=lambda found: round(found["alpha"], -3),
        planted=[125e3] * 4,
    ),
    Case(
        "modulation_classifier",
        {"sample_rate": RATE, "fft_size": 64, "segment": 16384, "report_interval": 0},
        steady,
        frame=128,
        too_large=[{"segment": 2**25}, {"fft_size": 2**14}],
        port="signals",
        identify=lambda found: (found["label"], round(found["center_frequency"], -3)),
        planted=[("cw", 125e3)],
    ),
    cell_search("gps", 2.048e6, 4e-3, lambda *given: cell_signals.gps_signal(*given, 0)),
    cell_search("umts", 3.84e6, 2e-3, cell_signals.umts_pilot),
    cell_search("lte", 1.92e6, 1e-2, cell_signals.lte_signal),
    Case(
        "ofdm_demodulator",
        {"fft_size": 128},
        steady,
        frame=138,
        too_large=[{"fft_size": 2**20}, {"antennas": 9}],
        rate=1.92e6,
    ),
    Case(
        "ofdm_modulator",
        {"fft_size": 128},
        vectors(SUBFRAME),
        frame=1,
        too_large=[{"fft_size": 2**20}, {"antennas": 9}],
        reach=138,
        rate=1e3,
        takes_integers=False,
    ),
    Case(
        "mimo_detector",
        {"antennas": 2, "layers": 2, "noise_variance": 0.1, "subcarriers": 72},
        vectors(SUBFRAME, SUBFRAME, 72 * 4),
        frame=1,
        too_large=[{"antennas": 9}, {"subcarriers": 2**30}, {"symbols": 2**30}],
        setters=[lambda it: it.set_noise_variance(0.1)],
        rate=1e3,
        takes_integers=False,
    ),
]

#: The other blocks, none of which reads samples or has a back end. Their own tests cover them.
OTHERS = {
    "detection_publisher",
    "detection_source",
    "dpdk_source",
    "peak_reducer",
    "recording_source",
    "spectrum_calibrator",
    "tag_locator",
    "toa_estimator",
}
