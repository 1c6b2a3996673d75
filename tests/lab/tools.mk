# SPDX-License-Identifier: GPL-2.0
# The guest programs: ipoibctl, and one for each C file in tests/tools. Runs in the guest root.

CFLAGS := -O2 -g -Wall -Wextra -Werror -pthread
LDLIBS := -Wl,--as-needed -lm -libverbs -lrdmacm -libumad -lmnl

all: ipoibctl $(patsubst tests/tools/%.c,build/bin/%,$(wildcard tests/tools/*.c))

.PHONY: ipoibctl
ipoibctl:
	mkdir -p build/bin
	$(MAKE) -C tools/ipoibctl O=$(CURDIR)/build/bin CFLAGS='$(CFLAGS)'

build/bin/%: tests/tools/%.c $(wildcard tests/tools/*.h) tests/lab/tools.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $< $(LDLIBS)
