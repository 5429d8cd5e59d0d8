# SPDX-License-Identifier: GPL-3.0-or-later
"""The text files that users write: codes and sites."""
