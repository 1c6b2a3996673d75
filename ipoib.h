/* SPDX-License-Identifier: GPL-2.0 */
/* The interface object, and what every file needs. */
#ifndef IPOIB_H
#define IPOIB_H

#include <linux/netdevice.h>
#include <linux/ratelimit.h>
#include <linux/semaphore.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include "common/budget.h"
#include "common/sampler.h"
#include "compat/compat.h"
#include "packet/wire.h"
#include "uapi/ipoib_genl.h"

/* The module for "make try" runs beside another IPoIB driver, so it registers other names. */
#ifdef IPOIB_TRIAL
#define IPOIB_SUFFIX		"_try"
#else
#define IPOIB_SUFFIX		""
#endif
#define IPOIB_NAME		"ipoib" IPOIB_SUFFIX

#define IPOIB_MAX_CHANNELS	BITS_PER_LONG	/* a peer keeps a bit for each */
#define IPOIB_USUAL_CHANNELS	16U		/* the most that an interface starts with */
#define IPOIB_MIN_SEND_RING	128
/* 256 sends of 64 KiB are 16 MiB, which fills 400 Gb/s over a round trip of 330 us. */
#define IPOIB_RC_SEND_RING	256
#define IPOIB_MIN_RECV_RING	2
#define IPOIB_MAX_RING		8192
#define IPOIB_NR_LIMITS		(IPOIB_LIMIT_PATHS + 1)

/* Module parameters, checked at load. */
struct ipoib_params {
	bool connected;
	bool auto_connect;
	bool use_srq;
	bool use_extension;
	bool enhanced;
	int send_queue_size;
	int recv_queue_size;
	int max_nonsrq_conn_qp;
	unsigned int max_accepted_conns;
	unsigned int max_opened_conns;
	unsigned int max_auto_conns;
	unsigned int auto_connect_rate;		/* KiB in a second */
	unsigned int max_peers;
	unsigned int max_groups;
	unsigned int max_paths;
	unsigned int max_container_children;
	unsigned int max_receive_buffer;	/* MiB */
	unsigned int max_send_buffer;		/* MiB */
	unsigned int conn_idle_time;		/* seconds */
	unsigned int path_refresh_time;		/* seconds */
};

/* The size of the private area and the numbers of queues to allocate a net device with */
struct ipoib_room {
	size_t priv_size;
	unsigned int txqs;
	unsigned int rxqs;
};

/* The connections that we opened, or those that we accepted. Each side has its own limit. */
struct ipoib_cm_side {
	struct ipoib_sampler live;	/* the connections that have not ended */
	unsigned int count;		/* the live ones, plus those that are closing */
};

/* One InfiniBand port. It outlives its interfaces. */
struct ipoib_port {
	struct list_head node;
	struct ib_device *hca;
	struct ib_pd *pd;
	u32 num;
	struct ipoib_paths *paths;
	struct workqueue_struct *conn_wq;	/* runs the connections' state machines */
	struct workqueue_struct *drain_wq;	/* drains and frees connections */
	struct semaphore teardown;		/* limits the firmware commands of @drain_wq */
	struct mutex cm_lock;			/* for the interfaces' tables of connections */
	struct ipoib_cm_side auto_opened;	/* automatic connections, under @cm_lock */
	struct ipoib_cm_side auto_accepted;
	struct ipoib_dev *parent;
	struct list_head children;		/* changed under RTNL, read under RTNL or RCU */
	struct ipoib_room offer;		/* what the provider needs, or zeros... */
	enum ipoib_why_verbs why_verbs;		/* ...and then why there is no offer */
	/* The parent has ethtool flow rules, which apply to all the port's enhanced datagrams. */
	bool has_flow_rules;
	atomic_t providers;			/* interfaces that the provider is attached to */

	/*
	 * All the port's interfaces share these budgets. Charging one writes to it, so they
	 * start a new cache line, apart from the fields that every packet reads.
	 */
	struct ipoib_budget send_budget ____cacheline_aligned_in_smp;	/* max_send_buffer */
	struct ipoib_budget receive_budget;				/* max_receive_buffer */
	struct ipoib_budget auto_budget;	/* automatic connections' receive buffers */
};

struct ipoib_moderation {
	u16 frames;	/* the completions that a CQ may collect before it interrupts */
	u16 usecs;	/* how long the CQ may wait for that many */
	bool adaptive;	/* each channel chooses @frames and @usecs by its load instead */
};

/* How a peer has shown that it is up */
enum ipoib_sign {
	IPOIB_SIGN_RESOLUTION,		/* ARP or ND */
	IPOIB_SIGN_ANNOUNCEMENT,	/* unsolicited ARP or ND, as after a restart */
	IPOIB_SIGN_REQ,
};

struct ipoib_allowance {
	unsigned int channels;
	unsigned int send_ring;
	unsigned int recv_ring;
	unsigned int provider_send_ring;
	unsigned int provider_recv_ring;
};

/**
 * struct ipoib_dev - one network interface: a port's parent, or a child on a partition
 * @netdev: the net device, whose private area ends with this struct
 * @port: the InfiniBand port
 * @stats: the counters
 * @hca_use: the interface's completion vectors, and whether the HCA has died
 * @flows: the TX queue of each TCP connection
 * @channels: an array of @max_channels, of which the first @nr_channels are in use
 * @txqs: an array of @max_txqs
 * @provider: what the HCA's driver has installed in @netdev, or NULL
 * @datagram: the way in which datagrams are carried
 * @enhanced: the state of enhanced datagrams, if there is a @provider
 * @ud: the UD QP, or NULL while datagrams are enhanced
 * @cm: the listeners and the table of connections
 * @peers: the table of unicast destinations
 * @mcast: the table of multicast groups
 * @link: the state of the link
 * @too_big: the packets that are owed an ICMP error
 * @heard_from: tells the peers that an ARP or ND packet, or a REQ, came from @addr
 * @link_changed: has the link's work item look at the link again; for any context
 * @hash_seed: for the flow hash of received packets
 * @gid: the GID in our link address
 * @qpn: the number of the QP for datagrams, which is also in our link address
 * @pkey: the partition key
 * @alias_guid: the admin chose a GUID other than the port's own
 * @connected: the interface is in connected mode
 * @auto_connect: automatic connections are accepted, and in datagram mode also opened
 * @rx_timestamps: the provider puts hardware timestamps on the datagrams that it receives
 * @tx_timestamps: it takes them of the datagrams that it sends, if their sockets ask
 * @umcast: the driver leaves alone multicast groups that user space has joined
 * @use_srq: connections receive through SRQs
 * @no_batches: every packet gets its doorbell, as the provider may stop a queue at any time
 * @no_offer: datagrams cannot be enhanced
 * @why_verbs: the reason for @no_offer
 * @traffic_class: the traffic class of the broadcast group
 * @moderation: when the channels' CQs interrupt
 * @nr_channels: how many channels are in use
 * @max_channels: how many channels there can be
 * @max_txqs: how many TX queues can be in use
 * @send_ring: the size of the send ring of a connection that we open
 * @recv_ring: the size of a new receive queue
 * @allowed: the most that anyone but the host's admin may set channels and rings to
 * @rc_buffer_size: the bytes in a connection's receive buffer
 * @port_mtu: the IP MTU that the port could carry in a datagram
 * @group_mtu: the IP MTU of the broadcast group
 * @admin_mtu: the MTU that the admin set, or 0 for the largest possible
 * @parent: a child's parent, while the child is registered
 * @sibling: a child's entry in @port->children
 * @sysfs_key: the value that was written to create_child to make this child, or 0
 * @made_by_container: someone other than the host's admin created this child
 * @limit_reached_at: when each limit last held something back, in jiffies, or 0
 * @log_limit: limits the rate of ipoib_log()
 * @reaper: ends idle connections and unused peers
 * @swept_at: when @reaper last looked for them, in jiffies
 * @groups_file: the table of groups in debugfs, or NULL
 * @paths_file: the table of paths in debugfs, or NULL
 *
 * Settings change under RTNL and the instance lock. The data path and work items
 * use READ_ONCE() on them.
 */
struct ipoib_dev {
	struct net_device *netdev;
	struct ipoib_port *port;
	struct ipoib_stats __percpu *stats;

	struct ipoib_hca_use *hca_use;
	struct ipoib_flow_table *flows;
	struct ipoib_channel *channels;
	struct ipoib_txq *txqs;
	struct ipoib_provider *provider;
	struct ipoib_datagram *datagram;
	struct ipoib_enhanced *enhanced;
	struct ipoib_ud *ud;
	struct ipoib_cm *cm;
	struct ipoib_peer_table *peers;
	struct ipoib_mcast *mcast;
	struct ipoib_link *link;
	struct ipoib_too_big *too_big;
	void (*heard_from)(struct ipoib_dev *priv, const struct ipoib_addr *addr,
			   enum ipoib_sign sign);
	void (*link_changed)(struct ipoib_dev *priv);
	u64 hash_seed;

	/* Our address on the fabric does not change while there are peers or groups. */
	union ib_gid gid;
	u32 qpn;
	u16 pkey;
	bool alias_guid;

	bool connected;
	bool auto_connect;
	bool rx_timestamps;
	bool tx_timestamps;
	bool umcast;
	bool use_srq;
	bool no_batches;
	bool no_offer;
	enum ipoib_why_verbs why_verbs;
	u8 traffic_class;
	struct ipoib_moderation moderation;
	unsigned int nr_channels;
	unsigned int max_channels;
	unsigned int max_txqs;
	unsigned int send_ring;
	unsigned int recv_ring;
	struct ipoib_allowance allowed;
	unsigned int rc_buffer_size;
	unsigned int port_mtu;
	unsigned int group_mtu;
	unsigned int admin_mtu;

	struct net_device *parent;
	struct list_head sibling;
	u16 sysfs_key;
	bool made_by_container;
	unsigned long limit_reached_at[IPOIB_NR_LIMITS];
	struct ratelimit_state log_limit;
	struct delayed_work reaper;
	unsigned long swept_at;
	struct dentry *groups_file;
	struct dentry *paths_file;
};

extern const char ipoib_version[];
extern struct ipoib_params ipoib_params;
extern struct ib_sa_client ipoib_sa_client;

/*
 * Paths, groups and peers run on ipoib_wq. Connections wait for firmware, so they run on
 * their port's workqueues. Link-down holds RTNL while it waits for work items on all
 * these queues, so their items must never take RTNL. Work that needs RTNL runs on
 * ipoib_link_wq.
 */
extern struct workqueue_struct *ipoib_wq;
extern struct workqueue_struct *ipoib_link_wq;

/* Each interface has its own rate limit, so that a noisy one cannot silence the others. */
#define ipoib_log(priv, fmt, ...)					\
	do {								\
		struct ipoib_dev *__priv = (priv);			\
									\
		if (__ratelimit(&__priv->log_limit))			\
			netdev_info(__priv->netdev, fmt, ##__VA_ARGS__);\
	} while (0)

/* A provider owns the start of the private area, but leaves clnt_priv to us. */
static inline struct ipoib_dev *ipoib_priv(const struct net_device *netdev)
{
	const struct rdma_netdev *rn = netdev_priv(netdev);

	return rn->clnt_priv;
}

static inline bool ipoib_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool ipoib_is_parent(const struct ipoib_dev *priv)
{
	return priv->port->parent == priv;
}

/*
 * How many bytes of the port's @budget the interface must leave free. Children may be in
 * containers, so they leave an eighth, and cannot starve their parent.
 */
static inline long ipoib_left_to_parent(const struct ipoib_dev *priv,
					const struct ipoib_budget *budget)
{
	return ipoib_is_parent(priv) ? 0 : budget->limit / 8;
}

static inline const u8 *ipoib_broadcast_gid(const struct ipoib_dev *priv)
{
	return priv->netdev->broadcast + offsetof(struct ipoib_addr, gid);
}

/* Runs @work as soon as possible, even if it was scheduled for later. */
static inline void ipoib_kick(struct delayed_work *work)
{
	mod_delayed_work(ipoib_wq, work, 0);
}

/* Schedules @work for @when, unless it is pending. So it never postpones an ipoib_kick(). */
static inline void ipoib_run_at(struct delayed_work *work, unsigned long when)
{
	queue_delayed_work(ipoib_wq, work, max_t(long, when - jiffies, 1));
}

/*
 * Returns a random time from half of @delay to all of it, so that hosts do not
 * retry in step.
 */
static inline unsigned long ipoib_jitter(unsigned long delay)
{
	return delay - get_random_u32() % (delay / 2 + 1);
}

#endif
