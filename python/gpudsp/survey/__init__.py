# SPDX-License-Identifier: GPL-3.0-or-later
"""What becomes of the classifier's records: emitters, and a recording of each signal."""
