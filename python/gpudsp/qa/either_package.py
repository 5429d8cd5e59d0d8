# SPDX-License-Identifier: GPL-3.0-or-later
"""The package under test: gnuradio.gpudsp, or gpudsp if it was built without GNU Radio."""

try:
    from gnuradio import gpudsp
except ImportError as failure:
    if failure.name != "gnuradio":
        raise
    import gpudsp

_engines = gpudsp._engines
