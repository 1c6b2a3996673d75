// SPDX-License-Identifier: GPL-2.0
/* Rules that lose, repeat, delay, damage or cut off chosen packets. */
#include <linux/prandom.h>

#include "mad.h"
#include "softhca.h"

enum { DROP, DUPLICATE, DELAY, CORRUPT, CUT, CLEAR };

enum {
	MATCH_ALL, MATCH_DATA, MATCH_UD, MATCH_RC, MATCH_ACK, MATCH_READ_DATA, MATCH_SMP, MATCH_MAD,
	MATCH_SA, MATCH_SA_PATH, MATCH_SA_TABLE, MATCH_SA_MCAST,
	MATCH_CM, MATCH_CM_REQ, MATCH_CM_REP, MATCH_CM_RTU, MATCH_CM_REJ, MATCH_CM_DREQ,
	MATCH_CM_DREP,
};

#define KEEP_LENGTH U32_MAX

static const char *const action_names[] = {
	"drop", "duplicate", "delay", "corrupt", "cut", "clear", NULL
};

static const char *const match_names[] = {
	"all", "data", "ud", "rc", "ack", "read_data", "smp", "mad",
	"sa", "sa_path", "sa_table", "sa_mcast",
	"cm", "cm_req", "cm_rep", "cm_rtu", "cm_rej", "cm_dreq",
	"cm_drep", NULL
};

static const char *const dir_names[] = { "tx", "rx", "both", NULL };

static const struct cm_message {
	u16 attr;
	u16 match;
	u16 private_len;	/* private data ends the MAD */
} cm_messages[] = {
	{ SHCA_CM_ATTR_REQ, MATCH_CM_REQ, 92 },
	{ SHCA_CM_ATTR_REP, MATCH_CM_REP, 196 },
	{ SHCA_CM_ATTR_RTU, MATCH_CM_RTU, 224 },
	{ SHCA_CM_ATTR_REJ, MATCH_CM_REJ, 148 },
	{ SHCA_CM_ATTR_DREQ, MATCH_CM_DREQ, 220 },
	{ SHCA_CM_ATTR_DREP, MATCH_CM_DREP, 224 },
};

struct rule {
	struct list_head node;
	u32 action;
	u32 match;
	u32 dir;
	u32 skip;
	u32 count;
	u32 permille;
	u32 ms;
	s32 offset;
	u32 length;
	struct shca_bytes data;
	struct shca_bytes when;
	u64 hits;
};

struct delayed_packet {
	struct list_head node;
	struct shca_timer timer;
	struct shca_port *port;
	shca_pass_fn *pass;
	struct shca_packet pkt;
	u8 data[];
};

static const struct shca_key rule_keys[] = {
	SHCA_KEY(rule, match, .words = match_names),
	SHCA_KEY(rule, dir, .words = dir_names),
	SHCA_KEY(rule, skip, .max = U32_MAX),
	SHCA_KEY(rule, count, .max = U32_MAX),
	SHCA_KEY(rule, permille, .max = 1000),
	SHCA_KEY(rule, ms, .max = 600000),
	SHCA_KEY(rule, offset, .min = -IB_MGMT_MAD_SIZE, .max = SHCA_MAX_MESSAGE),
	SHCA_KEY(rule, length, .max = SHCA_MAX_MESSAGE),
	SHCA_KEY(rule, data, .hex = true),
	SHCA_KEY(rule, when, .hex = true, .placed = true),
	{}
};

/* All under the fabric lock. */
static LIST_HEAD(machine_rules);
static struct rnd_state dice;
static u8 damaged[SHCA_BOTH][SHCA_MAX_MESSAGE];

static struct list_head *rules_of(struct shca *hca)
{
	return hca ? &hca->rules : &machine_rules;
}

static const struct cm_message *cm_message_of(const struct shca_packet *pkt)
{
	const struct ib_mad_hdr *mad = shca_mad_of_class(pkt, IB_MGMT_CLASS_CM);
	int i;

	for (i = 0; mad && i < ARRAY_SIZE(cm_messages); i++)
		if (cm_messages[i].attr == be16_to_cpu(mad->attr_id))
			return &cm_messages[i];
	return NULL;
}

static u32 data_kind(const struct shca_packet *pkt)
{
	switch (pkt->opcode) {
	case SHCA_OP_UD:
		return MATCH_UD;
	case SHCA_OP_RC:
		return MATCH_RC;
	case SHCA_OP_READ_DATA:
		return MATCH_READ_DATA;
	default:
		return MATCH_ACK;
	}
}

/* Returns a bit for every match that the packet meets. */
static u32 classify(const struct shca_packet *pkt)
{
	const struct ib_mad_hdr *sa = shca_mad_of_class(pkt, IB_MGMT_CLASS_SUBN_ADM);
	const struct cm_message *cm = cm_message_of(pkt);
	u32 kinds = BIT(MATCH_ALL);

	if (shca_is_smp(pkt))
		return BIT(MATCH_SMP);
	if (!shca_is_mad(pkt))
		return kinds | BIT(MATCH_DATA) | BIT(data_kind(pkt));
	kinds |= BIT(MATCH_MAD);
	if (shca_mad_of_class(pkt, IB_MGMT_CLASS_CM))
		return kinds | BIT(MATCH_CM) | (cm ? BIT(cm->match) : 0);
	if (!sa)
		return kinds;

	if (shca_is_get_table(sa))
		kinds |= BIT(MATCH_SA_TABLE);
	else if (be16_to_cpu(sa->attr_id) == IB_SA_ATTR_PATH_REC)
		kinds |= BIT(MATCH_SA_PATH);
	else if (be16_to_cpu(sa->attr_id) == IB_SA_ATTR_MC_MEMBER_REC)
		kinds |= BIT(MATCH_SA_MCAST);
	return kinds | BIT(MATCH_SA);
}

/* Where a rule's @offset lies in the packet, or -1 if @len bytes do not fit there. */
static s64 locate(const struct shca_packet *pkt, s64 offset, u32 len)
{
	const struct cm_message *cm = cm_message_of(pkt);

	if (cm)
		offset += IB_MGMT_MAD_SIZE - cm->private_len;
	return offset >= 0 && offset + len <= pkt->len ? offset : -1;
}

static bool holds(const struct shca_packet *pkt, const struct shca_bytes *bytes)
{
	s64 at = locate(pkt, bytes->at, bytes->len);

	return !bytes->len || (at >= 0 && !memcmp(pkt->data + at, bytes->data, bytes->len));
}

static bool can_act(const struct rule *rule, const struct shca_packet *pkt)
{
	/* Rules count messages, so they leave a first packet alone. */
	if (pkt->flags & SHCA_PKT_FIRST)
		return false;
	return rule->action != CUT || (pkt->opcode == SHCA_OP_RC && pkt->len > pkt->mtu);
}

static struct rule *find_acting(struct list_head *rules, const struct shca_packet *pkt,
				enum shca_direction dir)
{
	struct rule *rule;

	list_for_each_entry(rule, rules, node) {
		if ((rule->dir != dir && rule->dir != SHCA_BOTH) ||
		    (rule->count && rule->hits == rule->count) || !can_act(rule, pkt) ||
		    !(classify(pkt) & BIT(rule->match)) || !holds(pkt, &rule->when))
			continue;
		if (rule->skip)
			rule->skip--;
		else if (prandom_u32_state(&dice) % 1000 < rule->permille)
			return rule;
	}
	return NULL;
}

static void release_delayed(struct shca_timer *timer)
{
	struct delayed_packet *late = container_of(timer, struct delayed_packet, timer);

	list_del(&late->node);
	late->pass(late->port, &late->pkt);
	kfree(late);
}

static void delay(const struct rule *rule, struct shca_port *port, const struct shca_packet *pkt,
		  shca_pass_fn *pass)
{
	struct delayed_packet *late;

	late = kmalloc(struct_size(late, data, pkt->len), GFP_ATOMIC | __GFP_NOWARN);
	if (!late) {
		shca_inc(port->hca, SHCA_DROP_RULE);
		return;
	}
	late->port = port;
	late->pass = pass;
	late->pkt = *pkt;
	late->pkt.data = late->data;
	if (pkt->len)
		memcpy(late->data, pkt->data, pkt->len);
	list_add(&late->node, &port->hca->delayed);
	shca_timer_init(&late->timer, release_delayed);
	shca_timer_start(&late->timer, (u64)rule->ms * NSEC_PER_MSEC);
}

/* The packet keeps its size on the link, so the damage is the consumer's to find. */
static void corrupt(const struct rule *rule, struct shca_packet *pkt, u8 *buf)
{
	u32 len = rule->length == KEEP_LENGTH ? pkt->len : rule->length;
	s64 at;

	if (pkt->opcode > SHCA_OP_RC)
		return;
	memcpy_and_pad(buf, len, pkt->data, pkt->len, 0);
	pkt->data = buf;
	pkt->len = len;
	at = locate(pkt, rule->offset, rule->data.len);
	if (at >= 0)
		memcpy(buf + at, rule->data.data, rule->data.len);
}

/* Calls @pass for the packet: never, once, twice or later. */
void shca_rules_apply(struct shca_port *port, const struct shca_packet *pkt,
		      enum shca_direction dir, shca_pass_fn *pass)
{
	struct rule *rule = find_acting(&port->hca->rules, pkt, dir);
	struct shca_packet copy;

	if (!rule && dir == SHCA_TX)
		rule = find_acting(&machine_rules, pkt, dir);
	if (!rule) {
		pass(port, pkt);
		return;
	}

	rule->hits++;
	shca_inc(port->hca, SHCA_RULE_HITS);
	switch (rule->action) {
	case DROP:
		shca_inc(port->hca, SHCA_DROP_RULE);
		break;
	case DUPLICATE:
		pass(port, pkt);
		pass(port, pkt);
		break;
	case DELAY:
		delay(rule, port, pkt, pass);
		break;
	case CORRUPT:
		copy = *pkt;
		corrupt(rule, &copy, damaged[dir]);
		pass(port, &copy);
		break;
	case CUT:
		copy = *pkt;
		copy.flags |= SHCA_PKT_FIRST;
		copy.len = pkt->mtu;
		pass(port, &copy);
		break;
	}
}

static void clear(struct shca *hca)
{
	struct rule *rule, *next;

	list_for_each_entry_safe(rule, next, rules_of(hca), node)
		kfree(rule);
	INIT_LIST_HEAD(rules_of(hca));
}

static int parse_rule(struct shca *hca, struct rule *rule, char *line)
{
	int action = shca_parse_word("action", action_names, shca_next_word(&line));
	int err = action < 0 ? action : shca_parse_keys(rule_keys, rule, line);

	if (err)
		return err;
	rule->action = action;
	if (action == DELAY && !rule->ms)
		return shca_refuse(-EINVAL, "delay needs ms");
	if (action == CORRUPT && !rule->data.len && rule->length == KEEP_LENGTH)
		return shca_refuse(-EINVAL, "corrupt needs data or length");
	if (!hca && rule->dir != SHCA_TX)
		return shca_refuse(-EINVAL, "only an HCA's own rules can have a dir other than tx");
	return 0;
}

int shca_rules_write(struct shca *hca, char *line)
{
	struct rule *rule = kzalloc(sizeof(*rule), GFP_KERNEL);
	unsigned long flags;
	int err;

	if (!rule)
		return -ENOMEM;
	rule->permille = 1000;
	rule->length = KEEP_LENGTH;
	err = parse_rule(hca, rule, line);
	if (err) {
		kfree(rule);
		return err;
	}

	flags = shca_lock();
	list_add_tail(&rule->node, rules_of(hca));
	if (rule->action == CLEAR)
		clear(hca);
	shca_unlock(flags);
	return 0;
}

void shca_rules_show(struct shca *hca, struct seq_file *seq)
{
	unsigned long flags = shca_lock();
	const struct rule *rule;

	list_for_each_entry(rule, rules_of(hca), node)
		seq_printf(seq, "%s match=%s dir=%s count=%u permille=%u hits=%llu\n",
			   action_names[rule->action], match_names[rule->match],
			   dir_names[rule->dir], rule->count, rule->permille, rule->hits);
	shca_unlock(flags);
}

void shca_rules_release(struct shca *hca)
{
	unsigned long flags = shca_lock();
	struct delayed_packet *late, *next;

	clear(hca);
	if (hca) {
		list_for_each_entry_safe(late, next, &hca->delayed, node) {
			shca_timer_stop(&late->timer);
			kfree(late);
		}
	}
	shca_unlock(flags);
}

void shca_rules_seed(u64 seed)
{
	unsigned long flags = shca_lock();

	prandom_seed_state(&dice, seed);
	shca_unlock(flags);
}
