/* SPDX-License-Identifier: GPL-2.0 */
/* Puts those questions to the SA that ib_sa has no call for. */
#ifndef IPOIB_MAD_H
#define IPOIB_MAD_H

#include <rdma/ib_sa.h>

#include "ipoib.h"

struct ipoib_sa;

/* Both run on the port's MAD worker. */
struct ipoib_sa_ops {
	void (*reply)(struct ipoib_sa *sa, struct ib_mad_recv_wc *wc);
	/* Comes last: after the reply, a time-out or a cancellation. */
	void (*done)(struct ipoib_sa *sa);
};

/* One question at a time. */
struct ipoib_sa {
	const struct ipoib_sa_ops *ops;
	struct ib_mad_agent *agent;
	u32 sequence;
};

struct ipoib_sa_question {
	u8 method;
	u16 attribute;
	ib_sa_comp_mask mask;
	u8 record[IPOIB_PATH_RECORD_LEN];
};

int ipoib_sa_ask(struct ipoib_sa *sa, struct ipoib_port *port,
		 const struct ipoib_sa_question *question);
void ipoib_sa_close(struct ipoib_sa *sa);
const char *ipoib_sa_strerror(int err);

#endif
