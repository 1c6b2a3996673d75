/* SPDX-License-Identifier: GPL-2.0 */
/* Before Linux 5.12, the fair queues left a tin's default flow to their user. */
#ifndef IPOIB_COMPAT_FQ_H
#define IPOIB_COMPAT_FQ_H

#include <net/fq.h>

/* This must follow each tin that takes packets. */
struct compat_fq_tin_tail {
#ifndef HAVE_FQ_DEFAULT_FLOW
	struct fq_flow default_flow;
#endif
};

static inline struct fq_flow *compat_fq_default_flow(struct fq_tin *tin)
{
#ifdef HAVE_FQ_DEFAULT_FLOW
	return &tin->default_flow;
#else
	return &((struct compat_fq_tin_tail *)(tin + 1))->default_flow;
#endif
}

typedef void (*compat_fq_visit_t)(struct fq_flow *flow, void *context);

/* Calls @visit for each flow that has packets. */
static inline void compat_fq_visit_flows(struct fq *fq, compat_fq_visit_t visit, void *context)
{
#ifdef HAVE_FQ_DEFAULT_FLOW
	struct fq_tin *tin;
	unsigned int i;

	for_each_set_bit(i, fq->flows_bitmap, fq->flows_cnt)
		visit(&fq->flows[i], context);
	list_for_each_entry(tin, &fq->tin_backlog, tin_list)
		visit(&tin->default_flow, context);
#else
	struct fq_flow *flow;

	list_for_each_entry(flow, &fq->backlogs, backlogchain)
		visit(flow, context);
#endif
}

#endif
