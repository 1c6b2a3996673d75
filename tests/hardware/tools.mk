# SPDX-License-Identifier: GPL-2.0
# The traffic tools of the two-host mode, for the machine that runs this.

all: build/hardware/tcpcheck build/hardware/udpcheck

build/hardware/%: tests/tools/%.c $(wildcard tests/tools/*.h)
	mkdir -p $(@D)
	$(CC) -O2 -Wall -o $@ $<
