# SPDX-License-Identifier: GPL-3.0-or-later
"""The map of `gpudsp locate --serve`: what it shows, its web server, and its page."""
