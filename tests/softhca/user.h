/* SPDX-License-Identifier: GPL-2.0 */
/* What only user-space consumers have: shared rings, memory regions and RDMA. */
#ifndef SOFTHCA_USER_H
#define SOFTHCA_USER_H

#include "queues.h"

#define SHCA_MAX_MR_SIZE	SZ_1G
#define SHCA_MAX_MRS		0xfffff	/* keys stay below SHCA_LKEY */

/* user.c; the last four need the fabric lock */
void shca_user_enable(struct shca *hca);
int shca_user_share_cq(struct shca_cq *cq, struct ib_udata *udata);
int shca_user_share_srq(struct shca_srq *srq, struct ib_udata *udata);
int shca_user_share_qp(struct shca_qp *qp, struct ib_udata *udata);
void shca_user_ring_put(struct shca_user_ring *ring);
void shca_user_fetch(struct shca_qp *qp);
void shca_user_fetch_recvs(struct shca_wq *rq);
void shca_user_free_slots(struct shca_wq *wq);
bool shca_user_complete(struct shca_cq *cq, const struct ib_wc *wc);

/* mr.c; the last needs the fabric lock */
struct ib_mr *shca_get_dma_mr(struct ib_pd *pd, int access);
struct ib_mr *shca_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			       SHCA_DMAH_PARAMETER struct ib_udata *udata);
int shca_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
bool shca_mr_copy(struct shca_qp *qp, const struct ib_sge *where, void *buf, int access);

/* rdma.c, under the fabric lock */
bool shca_rdma_describe(const struct shca_send_wqe *wqe, struct shca_packet *pkt);
void shca_rdma_respond(struct shca_qp *qp, const struct shca_packet *pkt,
		       struct shca_packet *response);

#endif
