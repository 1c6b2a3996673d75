# SPDX-License-Identifier: GPL-2.0
# The traffic tools of the trial and the two-host test, for the machine that runs this.

BIN := build/hardware

all: $(addprefix $(BIN)/,tcpcheck udpcheck goodput)

$(BIN)/%: tests/tools/%.c $(wildcard tests/tools/*.h)
	mkdir -p $(@D)
	$(CC) -O2 -Wall -o $@ $<
