/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTHCA_FAULT_H
#define SOFTHCA_FAULT_H

#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/spinlock.h>

struct shca;
struct shca_packet;
struct shca_port;

enum shca_verb {
	SHCA_VERB_NONE,
	SHCA_VERB_ANY,
	SHCA_VERB_ALLOC_PD,
	SHCA_VERB_CREATE_AH,
	SHCA_VERB_CREATE_CQ,
	SHCA_VERB_MODIFY_CQ,
	SHCA_VERB_CREATE_SRQ,
	SHCA_VERB_MODIFY_SRQ,
	SHCA_VERB_CREATE_QP,
	SHCA_VERB_MODIFY_QP,
	SHCA_VERB_QUERY_QP,
	SHCA_VERB_ATTACH_MCAST,
	/* "any" leaves out the rest */
	SHCA_VERB_QUERY_PORT,
	SHCA_VERB_POST_SEND,
	SHCA_VERB_POST_RECV,
	SHCA_VERB_POST_SRQ_RECV,
	SHCA_VERB_DMA_MAP,
};

struct shca_verb_fault {
	enum shca_verb verb;
	u32 nth;
	u32 count;
	u32 calls;
	u32 failed;
};

struct shca_firmware {
	struct semaphore turn;
	spinlock_t lock;	/* among writers of the rest */
	u32 command_us;
	u32 waiting;		/* commands, with the one being run */
	u32 waiting_max;
};

enum { SHCA_ALIVE, SHCA_FATAL, SHCA_FATAL_MLX5 };
enum { SHCA_AWAKE, SHCA_HUNG, SHCA_HUNG_WITH_SMA };
enum shca_direction { SHCA_TX, SHCA_RX, SHCA_BOTH };

/* fault.c */
bool shca_verb_strikes(struct shca *hca, enum shca_verb verb);
int shca_fault_fail_verb(struct shca *hca, char *line);
int shca_fault_inject(struct shca *hca, char *line);
void shca_forge_datagram(struct shca_packet *pkt, const struct shca_port *port, u16 pkey_index,
			 u32 qkey);
bool shca_interrupt_passes(struct shca *hca, u32 vector, bool for_send);
void shca_fault_fatal(struct shca *hca, u32 kind);

/* firmware.c */
void shca_firmware_init(struct shca_firmware *fw, u32 command_us);
void shca_firmware_set_time(struct shca_firmware *fw, u32 command_us);
void shca_verb_sleep(struct shca *hca);
int shca_verb_enter(struct shca *hca, enum shca_verb verb);

/* rules.c; a NULL @hca stands for the whole machine */
typedef void shca_pass_fn(struct shca_port *port, const struct shca_packet *pkt);

int shca_rules_write(struct shca *hca, char *line);
void shca_rules_show(struct shca *hca, struct seq_file *seq);
void shca_rules_release(struct shca *hca);
void shca_rules_seed(u64 seed);
void shca_rules_apply(struct shca_port *port, const struct shca_packet *pkt,
		      enum shca_direction dir, shca_pass_fn *pass);

#endif
