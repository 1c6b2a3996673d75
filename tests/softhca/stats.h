/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTHCA_STATS_H
#define SOFTHCA_STATS_H

#include <linux/percpu.h>
#include <linux/seq_file.h>

struct shca;

enum shca_stat {
	SHCA_RC_TX_MESSAGES,
	SHCA_RC_TX_BYTES,
	SHCA_RC_RX_MESSAGES,
	SHCA_RC_RX_BYTES,
	SHCA_UD_TX_MESSAGES,
	SHCA_UD_TX_BYTES,
	SHCA_UD_RX_MESSAGES,
	SHCA_UD_RX_BYTES,
	SHCA_RDMA_READS,
	SHCA_RDMA_WRITES,
	SHCA_TSO_SENDS,
	SHCA_CSUM_SENDS,
	SHCA_INLINE_SENDS,
	SHCA_ENHANCED_SENDS,
	SHCA_ENHANCED_RECEIVES,
	SHCA_DOORBELLS,
	SHCA_SEND_WRS,
	SHCA_SEND_COMPLETIONS,
	SHCA_RECV_POSTS,
	SHCA_RECV_WRS,
	SHCA_RECV_COMPLETIONS,
	SHCA_QUEUE_FULL,
	SHCA_DATAGRAMS_REFUSED,
	SHCA_COMMANDS,
	SHCA_INTERRUPTS,
	SHCA_INTERRUPTS_SWALLOWED,
	SHCA_RNR_NAKS_SENT,
	SHCA_RNR_NAKS_RECEIVED,
	SHCA_RETRIES,
	SHCA_QP_ERRORS,
	SHCA_DROP_LINK,
	SHCA_DROP_HUNG,
	SHCA_DROP_RULE,
	SHCA_DROP_NO_ROUTE,
	SHCA_DROP_NO_QP,
	SHCA_DROP_PKEY,
	SHCA_DROP_QKEY,
	SHCA_DROP_PSN,
	SHCA_DROP_MTU,
	SHCA_DROP_NO_BUFFER,
	SHCA_DROP_STEERING,
	SHCA_MAD_TX,
	SHCA_MAD_RX,
	SHCA_SA_REQUESTS,
	SHCA_SA_PATH_GET,
	SHCA_SA_GET_TABLE,
	SHCA_SA_MCAST,
	SHCA_CM_REQ,
	SHCA_CM_REP,
	SHCA_CM_RTU,
	SHCA_CM_REJ,
	SHCA_CM_DREQ,
	SHCA_RULE_HITS,
	SHCA_VERB_FAULTS,
	SHCA_VIOLATIONS,
	SHCA_PDS,
	SHCA_AHS,
	SHCA_MRS,
	SHCA_CQS,
	SHCA_SRQS,
	SHCA_UD_QPS,
	SHCA_RC_QPS,
	SHCA_MCAST_ATTACHMENTS,
	SHCA_NETIF_QPS,
	SHCA_HELD_BUFFERS,
	SHCA_QUEUE_BYTES,
	SHCA_NR_STATS
};

struct shca_stats {
	u64 value[SHCA_NR_STATS];
};

/* Bytes of receive buffers. */
struct shca_posted {
	u64 ud;
	u64 shared;
	u64 rc;
	u64 rc_max;	/* on one QP */
};

#define shca_add(hca, stat, n)	this_cpu_add((hca)->stats->value[stat], n)
#define shca_inc(hca, stat)	shca_add(hca, stat, 1)
#define shca_dec(hca, stat)	shca_add(hca, stat, -1)

extern atomic_t shca_violations;

/* @hca is NULL for a breach that comes to light after its HCA has gone. */
__printf(2, 3) void shca_violation(struct shca *hca, const char *fmt, ...);
u64 shca_stat_sum(struct shca *hca, enum shca_stat stat);
void shca_posted_add(struct shca_posted *posted, bool rc, u64 bytes);
void shca_stats_show(struct shca *hca, struct seq_file *seq);
void shca_stats_check_leaks(struct shca *hca);

#endif
