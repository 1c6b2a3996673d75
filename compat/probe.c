// SPDX-License-Identifier: GPL-2.0
/* Each section that compiles becomes a HAVE_ macro in compat/config.h. */

#ifdef PROBE_NET_GSO_H
#include <net/gso.h>
#endif

#ifdef PROBE_PAGE_POOL_HELPERS_H
#include <net/page_pool/helpers.h>
#endif

#ifdef PROBE_PAGE_POOL_NETDEV
#include <net/page_pool/types.h>
struct page_pool_params probe = { .netdev = NULL, .napi = NULL };
#endif

#ifdef PROBE_NETIF_QUEUE_SET_NAPI
#include <linux/netdevice.h>
void *probe = netif_queue_set_napi;
#endif

#ifdef PROBE_NETDEV_STAT_OPS
#include <net/netdev_queues.h>
struct netdev_stat_ops probe = { .get_base_stats = NULL };
#endif

#ifdef PROBE_SA_UNSIGNED_PATH_COUNT
#include <rdma/ib_sa.h>
void answer(int status, struct sa_path_rec *rec, unsigned int count, void *context);

static inline int probe(void)
{
	return ib_sa_path_rec_get(NULL, NULL, 0, NULL, 0, 0, 0, answer, NULL, NULL);
}
#endif

#ifdef PROBE_GENL_INFO_DUMP
#include <net/genetlink.h>
void *probe = genl_info_dump;
#endif

#ifdef PROBE_NEWLINK_PARAMS
#include <net/rtnetlink.h>
void *probe = rtnl_newlink_link_net;
#endif

#ifdef PROBE_RX_MODE_ASYNC
#include <linux/netdevice.h>
const struct net_device_ops probe = { .ndo_set_rx_mode_async = NULL };
#endif

#ifdef PROBE_NETIF_GET_FLAGS
#include <linux/netdevice.h>
void *probe = netif_get_flags;
#endif

#ifdef PROBE_NETDEV_LOCK_H
#include <net/netdev_lock.h>
#endif

#ifdef PROBE_REQUEST_OPS_LOCK
#include <linux/netdevice.h>
size_t probe = offsetof(struct net_device, request_ops_lock);
#endif

#ifdef PROBE_NETDEV_ASSERT_LOCKED_OPS
#include <net/netdev_lock.h>
void *probe = netdev_assert_locked_ops;
#endif

#ifdef PROBE_OP_NEEDS_RTNL
#include <linux/ethtool.h>
const struct ethtool_ops probe = { .op_needs_rtnl = 0 };
#endif

#ifdef PROBE_NDO_HWTSTAMP
#include <linux/netdevice.h>
const struct net_device_ops probe = { .ndo_hwtstamp_get = NULL };
#endif

#ifdef PROBE_NETDEV_XMIT_SET_MORE
#include <linux/netdevice.h>
void *probe = netdev_xmit_set_more;
#endif

#ifdef PROBE_HOPOPT_JUMBO
#include <net/ipv6.h>
void *probe = ipv6_has_hopopt_jumbo;
#endif

#ifdef PROBE_NETIF_GET_GRO_MAX_SIZE
#include <linux/netdevice.h>
void *probe = netif_get_gro_max_size;
#endif

#ifdef PROBE_GRO_IPV4_MAX_SIZE
#include <linux/netdevice.h>
size_t probe = offsetof(struct net_device, gro_ipv4_max_size);
#endif

#ifdef PROBE_NET_DIM_SAMPLE_POINTER
#include <linux/dim.h>
static inline void probe(const struct dim_sample *sample)
{
	net_dim(NULL, sample);
}
#endif

#ifdef PROBE_PAGE_POOL_REF_PAGE
#include <net/page_pool/helpers.h>
void *probe = page_pool_ref_page;
#endif
