/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a received buffer into an skb for the stack. */
#ifndef IPOIB_RX_H
#define IPOIB_RX_H

#include "ipoib.h"

/* Large pieces cost less at every step, but waste more on a packet that ends early. */
#define IPOIB_SMALL_PIECE	SZ_4K
#define IPOIB_LARGE_PIECE	SZ_16K

#define IPOIB_MAX_RC_BUFFER	(IPOIB_CM_MAX_MTU + sizeof(struct ipoib_ext_header))
#define IPOIB_MAX_RECV_SGE	(IPOIB_MAX_RC_BUFFER / IPOIB_SMALL_PIECE)

struct ipoib_qp;

/*
 * A receive buffer is a list of pieces: pages from the channel's pools, or
 * fragments of them. An skb takes only the pieces that its packet filled. So
 * the arrays are filled from the back, and wr.sg_list points at the first piece
 * that is left.
 */
struct ipoib_buffer {
	struct ib_recv_wr wr;
	u32 missing;		/* bytes gone from the front */
	struct ipoib_piece {
		struct page *page;
		u32 offset;
		u32 truesize;
	} pieces[IPOIB_MAX_RECV_SGE];
	struct ib_sge sge[IPOIB_MAX_RECV_SGE];
};

static inline u32 ipoib_buffer_sges(u32 size)
{
	return DIV_ROUND_UP(size, IPOIB_SMALL_PIECE);
}

static inline struct ipoib_piece *ipoib_buffer_pieces(struct ipoib_buffer *buffer)
{
	return &buffer->pieces[IPOIB_MAX_RECV_SGE - buffer->wr.num_sge];
}

void ipoib_rx(struct ipoib_qp *qp, struct ipoib_buffer *buffer, const struct ib_wc *wc);

#endif
