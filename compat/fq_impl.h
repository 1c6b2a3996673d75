/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of the fair queues, with those that compat/fq.h's older kernels lack. */
#ifndef IPOIB_COMPAT_FQ_IMPL_H
#define IPOIB_COMPAT_FQ_IMPL_H

#include <net/fq_impl.h>

#include "compat/fq.h"

#ifndef HAVE_FQ_DEFAULT_FLOW
static inline struct fq_flow *compat_fq_get_default(struct fq *fq, struct fq_tin *tin, int index,
						    struct sk_buff *skb)
{
	return compat_fq_default_flow(tin);
}

static inline void compat_fq_tin_init(struct fq_tin *tin)
{
	fq_tin_init(tin);
	fq_flow_init(compat_fq_default_flow(tin));
}

static inline void fq_flow_drop(struct fq *fq, struct fq_flow *flow, fq_skb_free_t free_skb)
{
	free_skb(fq, flow->tin, flow, fq_flow_dequeue(fq, flow));
}

#define fq_tin_init compat_fq_tin_init
#define fq_tin_enqueue(fq, tin, index, skb, free_skb) \
	fq_tin_enqueue(fq, tin, index, skb, free_skb, compat_fq_get_default)
#endif

#endif
