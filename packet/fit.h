/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adapts a packet to the limits of its send queue. The stack knows one MTU and one
 * set of features for the interface, but the real limits differ from one
 * destination to the next. Here and in every queue of the driver, skb->data points
 * to the network header.
 */
#ifndef IPOIB_FIT_H
#define IPOIB_FIT_H

#include <linux/ip.h>
#include <linux/ipv6.h>

#include "ipoib.h"
#include "packet/offload.h"

/* The largest GSO packet whose IP header can state its length. An HCA takes no larger one. */
#define IPOIB_MAX_GSO_LEN	U16_MAX

/**
 * struct ipoib_tx_caps - what a send queue can post
 * @mtu: the largest IP packet
 * @max_frags: the most fragments in an skb, counting its linear part as one
 * @partial_ipv4: the TCP or UDP checksum of an IPv4 packet may be left unfinished
 * @partial_ipv6: the same for IPv6
 * @features: what an extended peer takes in a packet of up to @mtu bytes, as IPOIB_FEATURE_*
 * @lso_types: the kinds of GSO packet that the HCA segments, as SKB_GSO_* bits
 */
struct ipoib_tx_caps {
	u32 mtu;
	u32 max_frags;
	bool partial_ipv4;
	bool partial_ipv6;
	u32 features;
	u32 lso_types;
};

/* A checksum may stay partial only for TCP or UDP directly behind the IP header. */
static __always_inline bool ipoib_may_stay_partial(const struct sk_buff *skb,
						   const struct ipoib_tx_caps *caps)
{
	unsigned int start = skb_checksum_start_offset(skb);
	u8 l4_proto;

	if (skb->protocol == htons(ETH_P_IP)) {
		if (!caps->partial_ipv4 || start < sizeof(struct iphdr) ||
		    start != ip_hdr(skb)->ihl * 4)
			return false;
		l4_proto = ip_hdr(skb)->protocol;
	} else {
		if (!caps->partial_ipv6 || skb->protocol != htons(ETH_P_IPV6) ||
		    start != sizeof(struct ipv6hdr))
			return false;
		l4_proto = ipv6_hdr(skb)->nexthdr;
	}
	return l4_proto == IPPROTO_TCP || l4_proto == IPPROTO_UDP;
}

/* Returns whether @skb is a tunnel's packet or a UDP train that the peer takes as it is. */
static inline bool ipoib_peer_offloads(const struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	u32 needed = skb->encapsulation ? IPOIB_FEATURE_TUNNELS : IPOIB_FEATURE_TRAINS;

	return (caps->features & needed) && ipoib_offload_accepted(skb, caps->features);
}

/* Returns whether @skb can be posted as it is. If not, it must go through ipoib_fit(). */
static __always_inline bool ipoib_fits(const struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (skb->len > caps->mtu || skb_shinfo(skb)->nr_frags >= caps->max_frags)
		return false;
	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return !skb_is_gso(skb);
	if (unlikely(skb->encapsulation || ipoib_is_train(skb)))
		return ipoib_peer_offloads(skb, caps);
	if (skb_is_gso(skb) && !(caps->features & IPOIB_FEATURE_GSO))
		return false;
	return ipoib_may_stay_partial(skb, caps);
}

/*
 * Like ipoib_fits(), for a GSO packet that the HCA is to segment. This reads the headers
 * without pulling them. That is safe because a packet with SKB_GSO_DODGY fails the first
 * test, and any other GSO packet has its headers in the linear part, even one that we
 * received from a peer and now forward.
 */
static inline bool ipoib_fits_lso(const struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	const struct skb_shared_info *shinfo = skb_shinfo(skb);

	if ((shinfo->gso_type & ~caps->lso_types) || shinfo->nr_frags >= caps->max_frags ||
	    skb->len > IPOIB_MAX_GSO_LEN)
		return false;
	return skb->ip_summed == CHECKSUM_PARTIAL && ipoib_may_stay_partial(skb, caps) &&
	       skb_tcp_all_headers(skb) + shinfo->gso_size <= caps->mtu;
}

/*
 * Writes the IPoIB header in front of skb->data, where a provider expects it. A packet that
 * has waited, or was cut from a larger one, may no longer have it. Returns 0 or -ENOMEM.
 */
static inline int ipoib_restore_header(struct sk_buff *skb)
{
	int err = skb_cow_head(skb, sizeof(struct ipoib_header));

	if (!err)
		ipoib_wire_put_header((struct ipoib_header *)skb->data - 1, skb->protocol);
	return err;
}

int ipoib_copy_pages(struct sk_buff *skb);
int ipoib_fit_checksum(struct sk_buff *skb, const struct ipoib_tx_caps *caps);

/*
 * Fits a packet that is not GSO and is going to be copied, so that its fragments do not
 * matter. Returns false if the packet needs ipoib_fit().
 */
static __always_inline bool ipoib_fit_copied(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (skb->len > caps->mtu)
		return false;
	if (skb->ip_summed != CHECKSUM_PARTIAL ||
	    (!skb->encapsulation && ipoib_may_stay_partial(skb, caps)))
		return true;
	return !ipoib_fit_checksum(skb, caps);
}

struct sk_buff *ipoib_fit(struct ipoib_dev *priv, struct sk_buff *skb,
			  const struct ipoib_tx_caps *caps);

int ipoib_too_big_create(struct ipoib_dev *priv);
void ipoib_too_big_destroy(struct ipoib_dev *priv);

#endif
