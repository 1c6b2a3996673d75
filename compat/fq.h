/* SPDX-License-Identifier: GPL-2.0 */
/* Before Linux 5.12, the fair queues left a tin's default flow to their user. */
#ifndef IPOIB_COMPAT_FQ_H
#define IPOIB_COMPAT_FQ_H

#include <net/fq.h>

/* compat_fq_tin(name) declares a tin, and compat_fq_default_flow() finds its default flow. */
#ifdef HAVE_FQ_DEFAULT_FLOW
#define compat_fq_tin(name) struct fq_tin name

static inline struct fq_flow *compat_fq_default_flow(struct fq_tin *tin)
{
	return &tin->default_flow;
}
#else
struct compat_fq_tin {
	struct fq_tin tin;
	struct fq_flow default_flow;
};

#define compat_fq_tin(name) union { struct fq_tin name; struct compat_fq_tin name##_and_flow; }

static inline struct fq_flow *compat_fq_default_flow(struct fq_tin *tin)
{
	return &container_of(tin, struct compat_fq_tin, tin)->default_flow;
}
#endif

/* Calls @visit for each flow that has packets. */
static inline void compat_fq_for_each_flow(struct fq *fq,
					   void (*visit)(struct fq_flow *flow, void *context),
					   void *context)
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
