/* SPDX-License-Identifier: GPL-2.0 */
/* Packets and sockets on older kernels. */
#ifndef IPOIB_COMPAT_SKBUFF_H
#define IPOIB_COMPAT_SKBUFF_H

#include <linux/if_vlan.h>
#include <linux/skbuff.h>
#include <net/gso.h>
#include <net/tcp.h>
#include <net/udp.h>

#ifdef HAVE_HOPOPT_JUMBO
/*
 * These kernels put a hop-by-hop option into a BIG TCP packet, which must not go on the
 * wire. Linux 6.1's segmentation takes it out as if the link header were Ethernet's, and
 * so damages our packets.
 */
static inline void compat_remove_jumbo_option(struct sk_buff *skb)
{
	const unsigned int option_len = sizeof(struct hop_jumbo_hdr);
	int next_header = ipv6_has_hopopt_jumbo(skb);

	if (unlikely(next_header) && !skb_cow_head(skb, 0)) {
		memmove(skb->data + option_len, skb->data,
			skb_network_offset(skb) + sizeof(struct ipv6hdr));
		__skb_pull(skb, option_len);
		skb_reset_mac_header(skb);
		skb->network_header += option_len;
		ipv6_hdr(skb)->nexthdr = next_header;
	}
}
#else
#define compat_remove_jumbo_option(skb) ((void)(skb))
#endif

/*
 * ip6tnl leaves skb->transport_header pointing at the inner packet's transport header. Some
 * stable kernels take the inner IP header that lies before it for IPv6 extension headers. They
 * then refuse to offload the checksum, and drop a GSO packet with a warning. No probe can tell
 * which kernels do, so on all but the newest we point skb->transport_header just behind the
 * outer IPv6 header.
 */
static inline void compat_point_behind_outer_ipv6(struct sk_buff *skb)
{
	if (skb_is_gso(skb) && (skb_shinfo(skb)->gso_type & SKB_GSO_IPXIP6) &&
	    skb->protocol == htons(ETH_P_IPV6) &&
	    skb_inner_network_offset(skb) == skb_network_offset(skb) + sizeof(struct ipv6hdr))
		skb_set_transport_header(skb, skb_inner_network_offset(skb));
}

/* For ->ndo_features_check(), the only call before the stack segments or checksums a packet. */
static inline void compat_mend_offloads(struct sk_buff *skb)
{
#if defined(HAVE_HOPOPT_JUMBO) || !defined(HAVE_NETIF_SET_TSO_MAX_SIZE)
	compat_remove_jumbo_option(skb);
	compat_point_behind_outer_ipv6(skb);
#endif
}

#ifndef HAVE_DROP_REASON_PKT_TOO_BIG
#define kfree_skb_reason(skb, ...) kfree_skb(skb)
#endif

#ifndef HAVE_NAPI_BUILD_SKB
#define napi_build_skb build_skb
#endif

static inline void compat_skb_clear_shared_frag(struct sk_buff *skb)
{
#ifdef HAVE_SKBFL_SHARED_FRAG
	skb_shinfo(skb)->flags &= ~SKBFL_SHARED_FRAG;
#else
	skb_shinfo(skb)->tx_flags &= ~SKBTX_SHARED_FRAG;
#endif
}

static inline void compat_skb_copy_pp_recycle(struct sk_buff *to, const struct sk_buff *from)
{
#ifdef HAVE_SKB_PP_RECYCLE
	to->pp_recycle = from->pp_recycle;
#endif
}

#ifndef HAVE_SKB_TCP_ALL_HEADERS
static inline int skb_tcp_all_headers(const struct sk_buff *skb)
{
	return skb_transport_offset(skb) + tcp_hdrlen(skb);
}
#endif

#ifndef HAVE_SK_IS_TCP
static inline bool sk_is_tcp(const struct sock *sk)
{
	return sk->sk_type == SOCK_STREAM && sk->sk_protocol == IPPROTO_TCP;
}
#endif

static inline struct udp_table *compat_udp_table(const struct net *net)
{
#if defined(HAVE_UDP_LOOKUP_WITHOUT_TABLE)
	return NULL;
#elif defined(HAVE_UDP_TABLE_IN_NETNS)
	return net->ipv4.udp_table;
#else
	return &udp_table;
#endif
}

/* Calls __udp4_lib_lookup() or __udp6_lib_lookup(), with a @table where they take one. */
#ifdef HAVE_UDP_LOOKUP_WITHOUT_TABLE
#define compat_udp_lookup(lookup, table, ...) ((void)(table), lookup(__VA_ARGS__, NULL))
#else
#define compat_udp_lookup(lookup, table, ...) lookup(__VA_ARGS__, table, NULL)
#endif

static inline bool compat_udp_wants_gro(struct sock *sk)
{
#ifdef udp_test_bit
	return udp_test_bit(GRO_ENABLED, sk);
#else
	return udp_sk(sk)->gro_enabled;
#endif
}

#ifndef TCPOPT_AO
#define TCPOPT_AO 29
#endif

#endif
