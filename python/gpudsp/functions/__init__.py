# SPDX-License-Identifier: GPL-3.0-or-later
"""The array functions, by job, and the path that they all take."""
