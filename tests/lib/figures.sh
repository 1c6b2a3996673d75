# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# How a guest of the benchmark gives its results to tests/bench/faults.

# figure WHAT VALUE [TARGET]: our VALUE may be at most TARGET, which is a number,
# "debian" for Debian's value, or the WHAT of another of our figures.
figure() {
	echo "figure|$1|$2|${3:-}"
}
