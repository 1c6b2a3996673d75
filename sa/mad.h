/* SPDX-License-Identifier: GPL-2.0 */
/* Sends the queries to the subnet administrator (SA) that ib_sa has no function for. */
#ifndef IPOIB_MAD_H
#define IPOIB_MAD_H

#include <rdma/ib_sa.h>

#include "ipoib.h"

struct ipoib_sa;

/**
 * struct ipoib_sa_ops - the callbacks of a query, which run on the MAD workqueue
 * @reply: the SA has answered with the attribute that was asked for; the reply is freed when
 *	this returns
 * @done: the query is over, after a reply, a time-out or a cancellation
 */
struct ipoib_sa_ops {
	void (*reply)(struct ipoib_sa *sa, struct ib_mad_recv_wc *wc);
	void (*done)(struct ipoib_sa *sa);
};

/* A client of the SA, which may have one query in flight. The user sets @ops. */
struct ipoib_sa {
	const struct ipoib_sa_ops *ops;
	struct ib_mad_agent *agent;
	u32 sequence;
};

struct ipoib_sa_question {
	u16 attribute;
	ib_sa_comp_mask mask;
	u8 record[IPOIB_PATH_RECORD_LEN];
};

int ipoib_sa_ask(struct ipoib_sa *sa, struct ipoib_port *port,
		 const struct ipoib_sa_question *question);
void ipoib_sa_close(struct ipoib_sa *sa);
const char *ipoib_sa_strerror(int err);

#endif
