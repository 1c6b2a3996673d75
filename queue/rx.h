/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a received buffer into an skb for the stack. */
#ifndef IPOIB_RX_H
#define IPOIB_RX_H

#include "ipoib.h"

/*
 * A receive buffer consists of pieces, each with its own SGE. Handling one more piece costs
 * the driver, the HCA and the copy to user space about as much as 4 KiB more data would, so
 * bulk traffic gets large pieces.
 */
#define IPOIB_SMALL_PIECE	SZ_4K
#define IPOIB_LARGE_PIECE	SZ_32K

#define IPOIB_MAX_RC_BUFFER	(IPOIB_CM_MAX_MTU + sizeof(struct ipoib_ext_header))
#define IPOIB_MAX_RECV_SGE	(IPOIB_MAX_RC_BUFFER / IPOIB_SMALL_PIECE)

struct ipoib_qp;

/**
 * struct ipoib_buffer - a receive buffer
 * @wr: the work request; its sg_list and num_sge cover the pieces that are present
 * @missing: how many bytes at the front of the buffer have no piece
 * @pieces: the memory: pages from the channel's pools, or fragments of them
 * @sge: the DMA address and length of the piece at the same index
 *
 * The HCA fills a buffer from the front, and an skb takes only the pieces that its
 * packet reached. The others stay mapped and are posted again, so a short packet in a
 * 64 KiB buffer costs one new piece and not a whole new buffer.
 *
 * The new pieces need not have the sizes of the old, so their number varies. Both
 * arrays are therefore filled from the back: the pieces that are present are always
 * the last @wr.num_sge entries, and new ones go in front without moving them. The
 * arrays are long enough for a buffer of small pieces only.
 */
struct ipoib_buffer {
	struct ib_recv_wr wr;
	u32 missing;
	struct ipoib_piece {
		struct page *page;
		u32 offset;
		u32 truesize;
	} pieces[IPOIB_MAX_RECV_SGE];
	struct ib_sge sge[IPOIB_MAX_RECV_SGE];
};

/* Returns the most SGEs that a buffer of @size bytes can need. */
static inline u32 ipoib_buffer_sges(u32 size)
{
	return DIV_ROUND_UP(size, IPOIB_SMALL_PIECE);
}

/* Returns the first piece that is present. */
static inline struct ipoib_piece *ipoib_buffer_pieces(struct ipoib_buffer *buffer)
{
	return &buffer->pieces[IPOIB_MAX_RECV_SGE - buffer->wr.num_sge];
}

void ipoib_rx(struct ipoib_qp *qp, struct ipoib_buffer *buffer, const struct ib_wc *wc);

#endif
