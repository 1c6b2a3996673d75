/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a received buffer into an skb for the stack. */
#ifndef IPOIB_RX_H
#define IPOIB_RX_H

#include "ipoib.h"

#define IPOIB_MAX_RC_BUFFER	(IPOIB_CM_MAX_MTU + sizeof(struct ipoib_ext_header))
#define IPOIB_MAX_RECV_SGE	DIV_ROUND_UP(IPOIB_MAX_RC_BUFFER, PAGE_SIZE)

struct ipoib_qp;

/*
 * A receive buffer is a list of pool pages. The last may be a fragment. An skb
 * takes only the pages that its packet filled; the others stay.
 */
struct ipoib_buffer {
	struct ib_recv_wr wr;
	u8 missing;		/* this many pages are gone from the front */
	u32 last_offset;
	struct page *pages[IPOIB_MAX_RECV_SGE];
	struct ib_sge sge[IPOIB_MAX_RECV_SGE];
};

static inline u32 ipoib_buffer_offset(const struct ipoib_buffer *buffer, unsigned int i)
{
	return i == buffer->wr.num_sge - 1 ? buffer->last_offset : 0;
}

static inline bool ipoib_is_page_fragment(u32 size)
{
	return size <= PAGE_SIZE / 2;
}

void ipoib_rx(struct ipoib_qp *qp, struct ipoib_buffer *buffer, const struct ib_wc *wc);

#endif
