# SPDX-License-Identifier: GPL-2.0
# The guest programs: ipoibctl, and one for each C file in tests/tools. Runs in the guest root.

BIN := build/bin
CFLAGS := -O2 -g -Wall -Wextra -Werror -pthread
LDLIBS := -Wl,--as-needed -lm -libverbs -lrdmacm -libumad -lmnl

all: ipoibctl $(patsubst tests/tools/%.c,$(BIN)/%,$(wildcard tests/tools/*.c))

$(BIN)/netns: LDLIBS := -static

.PHONY: ipoibctl
ipoibctl:
	mkdir -p $(BIN)
	$(MAKE) -C tools/ipoibctl O=$(CURDIR)/$(BIN) CFLAGS='$(CFLAGS)'

$(BIN)/%: tests/tools/%.c $(wildcard tests/tools/*.h) tests/lab/tools.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $< $(LDLIBS)
