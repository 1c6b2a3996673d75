/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs that create and destroy a QP. An older core leaves its memory to the provider. */
#ifndef SOFTHCA_COMPAT_QP_H
#define SOFTHCA_COMPAT_QP_H

#include "queues.h"

#ifdef HAVE_CORE_ALLOCATES_QP
#define SHCA_QP_OPS \
	.create_qp = shca_create_qp, \
	.destroy_qp = shca_destroy_qp, \
	INIT_RDMA_OBJ_SIZE(ib_qp, shca_qp, ibqp)
#else
#define SHCA_QP_OPS .create_qp = shca_alloc_qp, .destroy_qp = shca_free_qp

static inline struct ib_qp *shca_alloc_qp(struct ib_pd *pd, struct ib_qp_init_attr *init,
					  struct ib_udata *udata)
{
	struct shca_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	int err;

	if (!qp)
		return ERR_PTR(-ENOMEM);
	qp->ibqp.device = pd->device;
	qp->ibqp.pd = pd;
	qp->ibqp.qp_type = init->qp_type;
	qp->ibqp.send_cq = init->send_cq;
	qp->ibqp.recv_cq = init->recv_cq;
	qp->ibqp.srq = init->srq;

	err = shca_create_qp(&qp->ibqp, init, udata);
	if (err) {
		kfree(qp);
		return ERR_PTR(err);
	}
	return &qp->ibqp;
}

static inline int shca_free_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	int err = shca_destroy_qp(ibqp, udata);

	if (!err)
		kfree(to_shca_qp(ibqp));
	return err;
}
#endif

#endif
