# SPDX-License-Identifier: GPL-2.0
# The property tests, with the driver's own source. Runs in the guest root.

OUT := build/property
# As in the kernel, the IP header behind a tunnel's Ethernet header is not aligned.
CFLAGS := -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror -fno-strict-aliasing \
	-fsanitize=address,undefined -fno-sanitize=alignment -fno-sanitize-recover=all \
	-I. -I$(OUT) -include tests/property/kernel.h -D'__aligned(n)=__attribute__((aligned(n)))'

# kernel.h stands in for these.
STAND_INS := $(addprefix $(OUT)/,linux/bitfield.h linux/minmax.h linux/string.h \
	net/ip.h net/ndisc.h rdma/ib_verbs.h)
STAND_INS += $(addprefix $(OUT)/linux/,atomic.h hrtimer.h jiffies.h kernel.h list.h sizes.h slab.h)
HEADERS := queue/wr_id.h packet/headers.h packet/wire.h $(wildcard tests/property/*.h) $(STAND_INS)
HEADERS += compat/lending_pool.h queue/pacing.c queue/pacing.h $(addprefix common/,budget.h load.h sampler.h)

# The fuzzer follows the parsers' branches. Some are inline, and so in their test's object.
TRACED := packet/headers.c packet/wire.c tests/property/headers.c

$(OUT)/properties: $(filter-out $(TRACED),$(wildcard tests/property/*.c)) \
		   $(TRACED:%.c=$(OUT)/%.o) $(HEADERS)
	$(CC) $(CFLAGS) -o $@ $(filter-out $(HEADERS),$^)

$(OUT)/%.o: %.c $(HEADERS)
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -fsanitize-coverage=trace-pc -c -o $@ $<

$(STAND_INS):
	mkdir -p $(@D)
	touch $@
