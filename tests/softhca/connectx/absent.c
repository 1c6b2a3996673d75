// SPDX-License-Identifier: GPL-2.0
/* Where the model cannot be built, no adapter can be plugged in, so nothing else has work. */
#include "softhca.h"

int cx_plug(struct shca *hca)
{
	return shca_refuse(-EOPNOTSUPP, "a ConnectX needs an x86 machine");
}

void cx_unplug(struct shca *hca) {}
void cx_free(struct shca *hca) {}
void cx_debugfs_add(struct shca *hca) {}
void cx_receive(struct shca *hca, const struct shca_packet *pkt) {}
void cx_receive_multicast(struct shca *hca, const struct shca_packet *pkt, bool looped) {}
void cx_port_event(struct shca *hca, enum ib_event_type type) {}
void cx_crash(struct shca *hca) {}
void cx_sum_posted(struct shca *hca, struct shca_posted *posted) {}
void cx_poll_calibrate(void) {}

int cx_inject(struct shca *hca, struct shca_packet *pkt, u32 qpn)
{
	return -ENODEV;
}

u64 cx_poll_interrupts_ns(void)
{
	return 0;
}
