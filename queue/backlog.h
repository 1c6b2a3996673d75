/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of a send queue that wait for room in its ring. */
#ifndef IPOIB_BACKLOG_H
#define IPOIB_BACKLOG_H

#include <net/codel.h>
#include <net/sock.h>

#include "queue/ah.h"

#include "compat/fq.h"

struct ipoib_channel;

/**
 * struct ipoib_backlog - one send queue's share of its channel's fair queue
 * @ch: the channel
 * @tin: the flows that have packets here
 * @tin_tail: what older kernels' tins lack
 * @codel: the CoDel state of @tin's default flow
 * @collided: for which flow indices, modulo 64, that default flow holds packets
 * @bytes: the truesize of all packets
 * @epoch: counts the calls of ipoib_backlog_mark()
 * @before_mark: how many packets are older than the last such call
 *
 * The send queue's lock serializes the functions below. The fields are under the
 * fair queue's lock as well, since any sender may drop packets from here.
 */
struct ipoib_backlog {
	struct ipoib_channel *ch;
	struct fq_tin tin;
	struct compat_fq_tin_tail tin_tail;
	struct codel_vars codel;
	u64 collided;
	u32 bytes;
	u32 epoch;
	u32 before_mark;
};

int ipoib_fq_create(struct ipoib_channel *ch);
void ipoib_fq_destroy(struct ipoib_channel *ch);

void ipoib_backlog_init(struct ipoib_backlog *backlog, struct ipoib_channel *ch);
bool ipoib_backlog_add(struct ipoib_backlog *backlog, struct sk_buff *list, struct ipoib_dest dest,
		       bool stalled);
struct sk_buff *ipoib_backlog_take(struct ipoib_backlog *backlog, struct ipoib_dest *dest);
void ipoib_backlog_flush(struct ipoib_backlog *backlog, struct sk_buff_head *unsent);
void ipoib_backlog_orphan(struct ipoib_backlog *backlog);
void ipoib_backlog_mark(struct ipoib_backlog *backlog);

static inline bool ipoib_is_local_tcp(const struct sk_buff *skb)
{
	return skb->sk && sk_fullsock(skb->sk) && sk_is_tcp(skb->sk);
}

/*
 * Sets the hash by which the backlog tells flows apart. TCP picks a new one at each
 * time-out, which would let its later packets overtake, so we use the socket's own.
 */
static inline void ipoib_backlog_set_hash(struct sk_buff *skb)
{
	if (ipoib_is_local_tcp(skb) && skb->sk->sk_hash)
		skb_set_hash(skb, skb->sk->sk_hash, PKT_HASH_TYPE_L4);
	else
		skb_get_hash(skb);
}

static inline bool ipoib_backlog_empty(const struct ipoib_backlog *backlog)
{
	return !READ_ONCE(backlog->bytes);
}

/* Whether all packets that were here at ipoib_backlog_mark() have left. */
static inline bool ipoib_backlog_passed_mark(const struct ipoib_backlog *backlog)
{
	return !READ_ONCE(backlog->before_mark);
}

#endif
