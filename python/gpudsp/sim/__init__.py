# SPDX-License-Identifier: GPL-3.0-or-later
"""Simulated scenes with known truth."""
