/* SPDX-License-Identifier: GPL-2.0 */
/* What older kernels lack of user verbs, and of the ABI that today's rxe provider speaks. */
#ifndef SOFTHCA_COMPAT_RXE_H
#define SOFTHCA_COMPAT_RXE_H

#include <rdma/rdma_user_rxe.h>

#include "compat/compat.h"

#ifndef HAVE_RXE_QUEUE_BUF
struct rxe_queue_buf {
	u32 log2_elem_size;
	u32 index_mask;
	u32 before_producer[30];
	u32 producer_index;
	u32 before_consumer[31];
	u32 consumer_index;
	u32 before_data[31];
	u8 data[];
};
#endif

#ifdef HAVE_RXE_AH_NUM
#define shca_rxe_ah_num(send) ((send)->wr.ud.ah_num)
#else
/* It follows the fields that these headers know. */
#define shca_rxe_ah_num(send) (*(const u32 *)((const void *)&(send)->wr + sizeof((send)->wr.ud)))

struct rxe_create_ah_resp {
	u32 ah_num;
	u32 reserved;
};
#endif

typedef int (*shca_create_ah_t)(struct ib_ah *ah, struct rdma_ah_init_attr *attr,
				struct ib_udata *udata);

/*
 * An older core has one verb for the address handles of the kernel and of
 * processes, and offers a process no command that the provider has not listed.
 */
static inline void shca_offer_user_verbs(struct ib_device *ibdev, shca_create_ah_t create_ah)
{
#ifdef HAVE_CREATE_USER_AH
	ibdev->ops.create_user_ah = create_ah;
#else
	ibdev->ops.create_ah = create_ah;
	ibdev->uverbs_cmd_mask = GENMASK_ULL(IB_USER_VERBS_CMD_OPEN_QP, 0);
#endif
}

#endif
