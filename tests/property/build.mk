# SPDX-License-Identifier: GPL-2.0
# The property tests, with the driver's own source. Runs in the guest root.

OUT := build/property
CFLAGS := -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror -fno-strict-aliasing \
	-fsanitize=address,undefined -fno-sanitize-recover=all \
	-I. -I$(OUT) -include tests/property/kernel.h -D'__aligned(n)=__attribute__((aligned(n)))'

# kernel.h stands in for these.
STAND_INS := $(addprefix $(OUT)/,linux/bitfield.h linux/minmax.h linux/string.h \
	net/ip.h net/ndisc.h rdma/ib_verbs.h)
HEADERS := queue/wr_id.h packet/wire.h $(wildcard tests/property/*.h) $(STAND_INS)

$(OUT)/properties: $(wildcard tests/property/*.c) $(OUT)/wire.o $(HEADERS)
	$(CC) $(CFLAGS) -o $@ $(filter-out %.h,$^)

$(OUT)/wire.o: packet/wire.c $(HEADERS)
	$(CC) $(CFLAGS) -fsanitize-coverage=trace-pc -c -o $@ $<

$(STAND_INS):
	mkdir -p $(@D)
	touch $@
