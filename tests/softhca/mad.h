/* SPDX-License-Identifier: GPL-2.0 */
/* Telling the kinds of MAD apart, for counters and packet rules. */
#ifndef SOFTHCA_MAD_H
#define SOFTHCA_MAD_H

#include <rdma/ib_sa.h>

#include "fabric.h"

enum shca_cm_attr {
	SHCA_CM_ATTR_REQ = 0x10,
	SHCA_CM_ATTR_REJ = 0x12,
	SHCA_CM_ATTR_REP,
	SHCA_CM_ATTR_RTU,
	SHCA_CM_ATTR_DREQ,
	SHCA_CM_ATTR_DREP,
};

/* The header of a MAD of class @class on QP1, or NULL for any other packet. */
static inline const struct ib_mad_hdr *shca_mad_of_class(const struct shca_packet *pkt, u8 class)
{
	const struct ib_mad_hdr *mad = pkt->data;

	if (!shca_is_mad(pkt) || shca_is_smp(pkt) || pkt->len < sizeof(struct ib_mad))
		return NULL;
	return mad->mgmt_class == class ? mad : NULL;
}

static inline bool shca_is_get_table(const struct ib_mad_hdr *mad)
{
	return (mad->method & ~IB_MGMT_METHOD_RESP) == IB_SA_METHOD_GET_TABLE;
}

#endif
