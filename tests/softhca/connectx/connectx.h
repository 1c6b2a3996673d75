/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of softhca asks of the ConnectX model. */
#ifndef SOFTHCA_CONNECTX_H
#define SOFTHCA_CONNECTX_H

#include "fabric.h"

struct shca;
struct shca_posted;

/* These sleep, and the control mutex keeps them apart. */
int cx_plug(struct shca *hca);
void cx_unplug(struct shca *hca);
void cx_free(struct shca *hca);
void cx_debugfs_add(struct shca *hca);

/* These need the fabric lock. */
void cx_receive(struct shca *hca, const struct shca_packet *pkt);
void cx_receive_multicast(struct shca *hca, const struct shca_packet *pkt, bool looped);
void cx_port_event(struct shca *hca, enum ib_event_type type);
int cx_inject(struct shca *hca, struct shca_packet *pkt, u32 qpn);
void cx_crash(struct shca *hca);
void cx_sum_posted(struct shca *hca, struct shca_posted *posted);

/* For the clock. */
void cx_poll_calibrate(void);
u64 cx_poll_interrupts_ns(void);

#endif
