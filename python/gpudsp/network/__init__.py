# SPDX-License-Identifier: GPL-3.0-or-later
"""Carries detections from the stations' logs to a locator as they come. See docs/network.md."""
