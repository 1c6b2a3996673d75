/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fits a packet to the way that it takes. The stack knows one MTU and one set
 * of features for the interface; the true limits differ for each destination.
 * Here and in every queue of the driver, skb->data is at the network header.
 */
#ifndef IPOIB_FIT_H
#define IPOIB_FIT_H

#include <linux/ip.h>
#include <linux/ipv6.h>

#include "ipoib.h"

struct ipoib_limits {
	u32 mtu;
	u32 max_frags;		/* of an skb, its linear part included */
	bool partial_ipv4;	/* the TCP or UDP checksum may stay partial */
	bool partial_ipv6;
	bool whole_gso;		/* a TCP GSO packet within the MTU goes as it is */
	u32 max_lso_frags;	/* the HCA segments IPv4 TCP, if not 0 */
};

/* Only a TCP or UDP header right behind the IP header can be left unfinished. */
static inline bool ipoib_may_stay_partial(const struct sk_buff *skb,
					  const struct ipoib_limits *limits)
{
	unsigned int start = skb_checksum_start_offset(skb);
	u8 l4_proto;

	if (skb->protocol == htons(ETH_P_IP)) {
		if (!limits->partial_ipv4 || start < sizeof(struct iphdr) ||
		    start != ip_hdr(skb)->ihl * 4)
			return false;
		l4_proto = ip_hdr(skb)->protocol;
	} else {
		if (!limits->partial_ipv6 || skb->protocol != htons(ETH_P_IPV6) ||
		    start != sizeof(struct ipv6hdr))
			return false;
		l4_proto = ipv6_hdr(skb)->nexthdr;
	}
	return l4_proto == IPPROTO_TCP || l4_proto == IPPROTO_UDP;
}

/* The common case. If this says no, ipoib_fit() has the last word. */
static inline bool ipoib_fits(const struct sk_buff *skb, const struct ipoib_limits *limits)
{
	if (skb->len > limits->mtu || skb_shinfo(skb)->nr_frags >= limits->max_frags)
		return false;
	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return !skb_is_gso(skb);
	return (limits->whole_gso || !skb_is_gso(skb)) && ipoib_may_stay_partial(skb, limits);
}

struct sk_buff *ipoib_fit(struct ipoib_dev *priv, struct sk_buff *skb,
			  const struct ipoib_limits *limits);

int ipoib_too_big_create(struct ipoib_dev *priv);
void ipoib_too_big_destroy(struct ipoib_dev *priv);

#endif
