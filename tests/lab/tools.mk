# SPDX-License-Identifier: GPL-2.0
# The guest programs: one for each C file in tests/tools. Runs in the guest root.

CFLAGS := -O2 -g -Wall -Wextra -pthread
LDLIBS := -Wl,--as-needed -lm -libverbs -lrdmacm -libumad -lmnl

all: $(patsubst tests/tools/%.c,build/bin/%,$(wildcard tests/tools/*.c))

ifneq ($(wildcard tools/ipoibctl),)
all: ipoibctl
endif

.PHONY: ipoibctl
ipoibctl:
	mkdir -p build/bin
	$(MAKE) -C tools/ipoibctl O=$(CURDIR)/build/bin

build/bin/%: tests/tools/%.c $(wildcard tests/tools/*.h) tests/lab/tools.mk
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -o $@ $< $(LDLIBS)
