// SPDX-License-Identifier: GPL-2.0
/* Decides whether the stack may have a received packet as it is, and restores it if not. */

#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/l3mdev.h>
#include <net/udp.h>

#include "packet/fit.h"
#include "packet/gso.h"
#include "packet/offload.h"
#include "packet/restore.h"

/* No InfiniBand datagram is longer. */
#define IPOIB_MAX_DATAGRAM	SZ_4K

/* GRO joins no more datagrams than this, and programs size their buffers by that. */
#define IPOIB_GRO_DATAGRAMS	64

/*
 * Returns the UDP socket that the headers @ip and @udp address, or NULL. Like GRO, it looks the
 * socket up before any NAT. @ip is an IPv4 or an IPv6 header. No reference is taken.
 */
static struct sock *ipoib_udp_socket(const struct net_device *netdev, const void *ip,
				     const struct udphdr *udp)
{
	int vrf = l3mdev_master_ifindex_rcu(netdev);
	int dif = vrf ? vrf : netdev->ifindex;
	int sdif = vrf ? netdev->ifindex : 0;
	struct net *net = dev_net(netdev);
	const struct ipv6hdr *ipv6 = ip;
	const struct iphdr *ipv4 = ip;

	RCU_LOCKDEP_WARN(!rcu_read_lock_held(), "only RCU keeps the socket");

	if (ipv4->version == 4)
		return compat_udp_lookup(__udp4_lib_lookup, compat_udp_table(net), net, ipv4->saddr,
					 udp->source, ipv4->daddr, udp->dest, dif, sdif);
	if (IS_ENABLED(CONFIG_IPV6))
		return compat_udp_lookup(__udp6_lib_lookup, compat_udp_table(net), net,
					 &ipv6->saddr, udp->source, &ipv6->daddr, udp->dest, dif,
					 sdif);
	return NULL;
}

static u8 ipoib_outer_proto(const struct sk_buff *skb)
{
	if (skb->protocol == htons(ETH_P_IP))
		return ((const struct iphdr *)skb->data)->protocol;
	return ((const struct ipv6hdr *)skb->data)->nexthdr;
}

/*
 * Returns whether GRO would look into the tunnel that @skb is in. It always looks into GRE and
 * IPIP, but into UDP only if a kernel tunnel has the destination port.
 */
static bool ipoib_gro_enters_tunnel(const struct sk_buff *skb)
{
	struct sock *sk;

	if (ipoib_outer_proto(skb) != IPPROTO_UDP)
		return true;
	sk = ipoib_udp_socket(skb->dev, skb->data, udp_hdr(skb));
	return sk && READ_ONCE(udp_sk(sk)->gro_receive);
}

/*
 * Returns whether GRO could have built @skb, a UDP GSO packet, from single datagrams. GRO joins
 * datagrams only if their socket or the admin has asked for it. The same holds for datagrams
 * inside a tunnel.
 */
static bool ipoib_gro_makes_train(const struct sk_buff *skb)
{
	const void *ip = skb->encapsulation ? skb_inner_network_header(skb) : skb->data;
	netdev_features_t features = READ_ONCE(skb->dev->features);
	struct sock *sk;

	if (skb_shinfo(skb)->gso_segs > IPOIB_GRO_DATAGRAMS)
		return false;

	sk = ipoib_udp_socket(skb->dev, ip, (const void *)skb_checksum_start(skb));
	if (!sk)
		return features & (NETIF_F_GRO_UDP_FWD | NETIF_F_GRO_FRAGLIST);
	if (READ_ONCE(udp_sk(sk)->gro_receive))
		return false;
	return compat_udp_wants_gro(sk) || (features & NETIF_F_GRO_FRAGLIST);
}

/*
 * Returns whether @netdev forwards IPv4 or IPv6. The packet's own IP version is not considered,
 * since a tunnel can hold the other version.
 */
static bool ipoib_forwards(const struct net_device *netdev)
{
	struct in_device *ipv4 = __in_dev_get_rcu(netdev);
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *ipv6 = __in6_dev_get(netdev);

	if (ipv6 && READ_ONCE(ipv6->cnf.forwarding))
		return true;
#endif
	return ipv4 && IN_DEV_FORWARD(ipv4);
}

/*
 * Turns @skb, a single TCP segment, into a GSO packet of two segments, as if GRO had joined
 * them. Returns false if @skb is not TCP that ipoib_gso_may_resize() allows to be cut.
 */
static bool ipoib_declare_joined(struct sk_buff *skb)
{
	const struct iphdr *ip = (const void *)skb->data;
	struct ipoib_headers headers = ipoib_gso_headers(skb);
	u32 size = DIV_ROUND_UP(skb->len - headers.len, 2);
	u32 type = 0;

	if (!ipoib_gso_may_resize(skb, headers))
		return false;

	/* ipoib_wire_get_tunnel() has refused any single segment with an outer checksum. */
	if (skb->encapsulation) {
		type = ipoib_tunnel_gso_type(skb->protocol, ipoib_outer_proto(skb), false) |
		       SKB_GSO_DODGY;
		ip = inner_ip_hdr(skb);
	}
	skb_shinfo(skb)->gso_type = type | (ip->version == 4 ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6);
	skb_shinfo(skb)->gso_size = size;
	/* ipoib_gso_resize() can fail only to unclone an skb, and this one is no clone. */
	return !ipoib_gso_resize(skb, headers, size);
}

/**
 * ipoib_keep_offloads() - decide whether a packet may reach the stack with a partial checksum
 * @skb: a received packet with a partial checksum, and all its headers in the linear part
 *
 * GRO leaves a checksum partial only in a packet that stands for several. We make one
 * exception, for a packet that is longer than any datagram: at a large MTU all bulk traffic
 * is that long, and summing it would cost a third more. Such a packet must not be forwarded
 * as a single segment: if it then entered a UDP tunnel, NAT on that tunnel would spoil the
 * outer checksum. So on an interface that forwards, TCP is declared to be two segments, and
 * UDP has its checksum finished.
 *
 * Return: false if @skb must go through ipoib_restore().
 */
bool ipoib_keep_offloads(struct sk_buff *skb)
{
	const struct net_device *netdev = skb->dev;

	if (!skb_is_gso(skb) && skb->len <= IPOIB_MAX_DATAGRAM)
		return false;
	/* The first condition is true with "gro off", and under generic XDP. */
	if (netif_elide_gro(netdev) || skb->len >= netif_get_gro_max_size(netdev, skb))
		return false;
	if (skb->encapsulation && !ipoib_gro_enters_tunnel(skb))
		return false;
	if (!skb_is_gso(skb))
		return !ipoib_forwards(netdev) || ipoib_declare_joined(skb);
	return !ipoib_is_train(skb) || ipoib_gro_makes_train(skb);
}

static int ipoib_unshare_pages(struct sk_buff *skb)
{
	if (!skb_is_nonlinear(skb))
		return 0;
	return skb->len <= PAGE_SIZE / 2 ? __skb_linearize(skb) : ipoib_copy_pages(skb);
}

/*
 * Segments a received GSO packet, and consumes it. Each segment gets a copy of its data. If
 * it shared the packet's large pages, it would pin more memory than its truesize says, and
 * keep those pages from their pool.
 *
 * Without NETIF_F_SG, skb_gso_segment() makes the copies, but into contiguous memory, which
 * may not be there for a large segment. So large segments share the pages at first, and
 * ipoib_unshare_pages() copies them.
 */
static struct sk_buff *ipoib_restore_segments(struct sk_buff *skb)
{
	/*
	 * These features leave the innermost checksum partial, for ipoib_restore() to
	 * finish. The stack can then derive a tunnel's outer checksum from the headers
	 * alone, so the data is summed only once.
	 */
	netdev_features_t features = NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM;
	struct sk_buff *segments, *segment;

	if (skb_shinfo(skb)->gso_size > IPOIB_MAX_DATAGRAM)
		features |= NETIF_F_SG;
	skb_reset_network_header(skb);
	segments = skb_gso_segment(skb, features);
	if (IS_ERR_OR_NULL(segments)) {
		kfree_skb(skb);
		return segments ? segments : ERR_PTR(-EINVAL);
	}
	for (segment = segments; segment; segment = segment->next) {
		if (ipoib_unshare_pages(segment)) {
			kfree_skb_list(segments);
			kfree_skb(skb);
			return ERR_PTR(-ENOMEM);
		}
	}
	consume_skb(skb);
	return segments;
}

/*
 * Returns the csum_level that marks all checksums of @skb as verified: 1 if the stack will
 * check a tunnel's checksum before that of the inner packet, and otherwise 0.
 */
static u8 ipoib_outer_checksums(const struct sk_buff *skb)
{
	/* The stack counts a UDP checksum even if that is zero. */
	return skb->encapsulation && (ipoib_outer_proto(skb) == IPPROTO_UDP ||
				      (skb_shinfo(skb)->gso_type & SKB_GSO_GRE_CSUM));
}

/**
 * ipoib_restore() - turn a packet into those that a wire would have brought
 * @skb: a packet that ipoib_keep_offloads() has refused, which is consumed
 *
 * Return: packets linked by their next pointers, or an error. Their checksums are true and
 * marked as verified. They have room for a link header, which the caller must write.
 */
struct sk_buff *ipoib_restore(struct sk_buff *skb)
{
	u8 csum_level = ipoib_outer_checksums(skb);
	struct sk_buff *list = skb_is_gso(skb) ? ipoib_restore_segments(skb) : skb;

	if (IS_ERR(list))
		return list;

	for (skb = list; skb; skb = skb->next) {
		if (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb)) {
			kfree_skb_list(list);
			return ERR_PTR(-ENOMEM);
		}
		skb->ip_summed = CHECKSUM_UNNECESSARY;
		skb->csum_level = csum_level;
		skb->encapsulation = 0;
		skb_set_inner_protocol(skb, 0);
	}
	return list;
}
