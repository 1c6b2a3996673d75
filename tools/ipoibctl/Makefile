# SPDX-License-Identifier: GPL-2.0
# ipoibctl needs libmnl. O names the directory to build in.

O ?= .
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g

SBIN = $(DESTDIR)$(PREFIX)/sbin
MAN = $(DESTDIR)$(PREFIX)/share/man/man8

.PHONY: all install uninstall clean

all: $(O)/ipoibctl

$(O)/ipoibctl: $(wildcard *.[ch] ../../uapi/*.h) ../../VERSION
	mkdir -p $(O)
	$(CC) -Wall -Wextra -D_GNU_SOURCE -DIPOIBCTL_VERSION=\"$(file <../../VERSION)\" -I../../uapi \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) -lmnl

install: all
	install -D $(O)/ipoibctl $(SBIN)/ipoibctl
	install -D -m 644 ipoibctl.8 $(MAN)/ipoibctl.8

uninstall:
	rm -f $(SBIN)/ipoibctl $(MAN)/ipoibctl.8

clean:
	rm -f $(O)/ipoibctl
