// SPDX-License-Identifier: GPL-2.0
/*
 * Distributions backport freely, so a kernel's version says little. Each difference has an
 * expression here that compiles only with the newer interface. The file is compiled once, and
 * probe.awk finds out from the errors which expressions failed.
 *
 * A compiler may report an unknown name only at its first use, and a second probe with that
 * name would seem to pass. So no two probes may test for the same name.
 */

#include <linux/dim.h>
#include <linux/ethtool.h>
#include <linux/icmpv6.h>
#include <linux/netdevice.h>
#include <linux/rbtree.h>
#include <linux/string_helpers.h>
#include <net/genetlink.h>
#include <net/icmp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/netdev_lock.h>
#include <net/netdev_queues.h>
#include <net/page_pool/helpers.h>
#include <net/rtnetlink.h>
#include <net/tcp.h>
#include <net/udp.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_sa.h>

#define PROBE(name, expression) \
	static void __maybe_unused probe_##name(void) { (void)(expression); }
#define NEED(what, expression) \
	static void __maybe_unused __PASTE(need, __LINE__)(void) \
	{ (void)(what), (void)(expression); }

#define ANY(type) ((struct type *)NULL)
#define PATH_REC_GET(callback) \
	ib_sa_path_rec_get(NULL, NULL, 0, NULL, 0, 0, 0, callback, NULL, NULL)

/* Callbacks of the types that the probes try */
static struct {
	void (*answer_int)(int status, struct sa_path_rec *rec, int count, void *context);
	void (*answer_unsigned)(int status, struct sa_path_rec *rec, u32 count, void *context);
	int (*add_hca)(struct ib_device *hca);
	struct net_device *(*find_netdev)(struct ib_device *hca, u32 port, u16 pkey,
					  const union ib_gid *gid, const struct sockaddr *addr,
					  void *context);
} ours;

/* What compat/ cannot supply. Linux 5.10 has all of it. */
NEED("page pools that sync for DMA (PP_FLAG_DMA_SYNC_DEV)", PP_FLAG_DMA_SYNC_DEV);
NEED("__netif_napi_del()", __netif_napi_del);
NEED("dev_fetch_sw_netstats()", dev_fetch_sw_netstats);
NEED("ethtool's extended link states", ANY(ethtool_ops)->get_link_ext_state);
NEED("a policy for each generic netlink command", ANY(genl_ops)->maxattr);
NEED("an ib_client whose add() can fail", ANY(ib_client)->add = ours.add_hca);
NEED("ib_uses_virt_dma()", ib_uses_virt_dma);
NEED("ibdev_to_node()", ibdev_to_node);
NEED("sysfs_emit()", sysfs_emit);

/* compat/ethtool.h */
PROBE(ETHTOOL_SPRINTF, ethtool_sprintf);
PROBE(KERNEL_COALESCE, ANY(ethtool_ops)->get_coalesce(NULL, NULL, NULL, NULL));
PROBE(KERNEL_RINGPARAM, ANY(ethtool_ops)->get_ringparam(NULL, NULL, NULL, NULL));
PROBE(LINK_EXT_STATE_MODULE, ETHTOOL_LINK_EXT_STATE_MODULE);
PROBE(OP_NEEDS_RTNL, ANY(ethtool_ops)->op_needs_rtnl);

/* compat/ip.h */
PROBE(ICMPV6_NDO_SEND, icmpv6_ndo_send);
PROBE(ICMP_NDO_SEND, icmp_ndo_send);
PROBE(IP6_FRAG_NEXT, ip6_frag_next);
PROBE(IP_FRAG_NEXT, ip_frag_next);

/* compat/lib.h */
PROBE(NET_DIM_SAMPLE_POINTER, net_dim(NULL, (const struct dim_sample *)NULL));
PROBE(HRTIMER_SETUP, hrtimer_setup);
PROBE(STR_YES_NO, str_yes_no);
PROBE(TEST_BIT_ACQUIRE, test_bit_acquire(0, (unsigned long *)8));
PROBE(TIMER_DELETE_SYNC, timer_delete_sync);

/* compat/netdev.h */
PROBE(GRO_IPV4_MAX_SIZE, ANY(net_device)->gro_ipv4_max_size);
PROBE(GRO_MAX_SIZE, ANY(net_device)->gro_max_size);
PROBE(NAPI_ADD_WITHOUT_WEIGHT, netif_napi_add(NULL, NULL, NULL));
PROBE(NDO_ETH_IOCTL, ANY(net_device_ops)->ndo_eth_ioctl);
PROBE(NDO_HWTSTAMP, ANY(net_device_ops)->ndo_hwtstamp_get);
PROBE(NETDEV_ASSERT_LOCKED_OPS, netdev_assert_locked_ops);
PROBE(NETDEV_STAT_OPS, ANY(net_device)->stat_ops);
PROBE(NETDEV_XMIT_SET_MORE, netdev_xmit_set_more);
PROBE(NETIF_GET_FLAGS, netif_get_flags);
PROBE(NETIF_GET_GRO_MAX_SIZE, netif_get_gro_max_size);
PROBE(NETIF_QUEUE_SET_NAPI, netif_queue_set_napi);
PROBE(NETIF_SET_REAL_NUM_QUEUES, netif_set_real_num_queues);
PROBE(NETIF_SET_TSO_MAX_SIZE, netif_set_tso_max_size);
PROBE(REQUEST_OPS_LOCK, ANY(net_device)->request_ops_lock);
PROBE(RX_MODE_ASYNC, ANY(net_device_ops)->ndo_set_rx_mode_async);
PROBE(SELECT_QUEUE_WITHOUT_FALLBACK, ANY(net_device_ops)->ndo_select_queue(NULL, NULL, NULL));
PROBE(SW_NETSTATS_U64_STATS, ANY(pcpu_sw_netstats)->rx_packets.v);
PROBE(XPS_MAPS, XPS_CPUS);

/* compat/netlink.h */
PROBE(GENL_INFO_DUMP, genl_info_dump);
PROBE(NEWLINK_PARAMS, rtnl_newlink_link_net);

/* compat/page_pool.h */
PROBE(PAGE_POOL_FRAGMENTS, page_pool_alloc_frag);
PROBE(PAGE_POOL_FRAGMENT_PAGE, page_pool_fragment_page);
PROBE(PAGE_POOL_NAPI, ANY(page_pool_params)->napi);
PROBE(PAGE_POOL_NETDEV, ANY(page_pool_params)->netdev);
PROBE(PAGE_POOL_REF_PAGE, page_pool_ref_page);

/* compat/rdma.h */
PROBE(CM_LISTEN_WITHOUT_MASK, ib_cm_listen(NULL, 0));
PROBE(IB_KERNEL_CAP_FLAGS, ANY(ib_device_attr)->kernel_cap_flags);
PROBE(IB_U32_PORT, ANY(ib_client)->get_net_dev_by_params = ours.find_netdev);
PROBE(SA_SIGNED_PATH_COUNT, PATH_REC_GET(ours.answer_int));
PROBE(SA_UNSIGNED_PATH_COUNT, PATH_REC_GET(ours.answer_unsigned));

/* compat/skbuff.h */
PROBE(DROP_REASON_PKT_TOO_BIG, SKB_DROP_REASON_PKT_TOO_BIG);
PROBE(HOPOPT_JUMBO, ipv6_has_hopopt_jumbo);
PROBE(NAPI_BUILD_SKB, napi_build_skb);
PROBE(SKBFL_SHARED_FRAG, SKBFL_SHARED_FRAG);
PROBE(SKB_PP_RECYCLE, ANY(sk_buff)->pp_recycle);
PROBE(SKB_TCP_ALL_HEADERS, skb_tcp_all_headers);
PROBE(SK_IS_TCP, sk_is_tcp);
PROBE(UDP_LOOKUP_WITHOUT_TABLE, __udp4_lib_lookup(NULL, 0, 0, 0, 0, 0, 0, NULL));
PROBE(UDP_TABLE_IN_NETNS, ANY(net)->ipv4.udp_table);
