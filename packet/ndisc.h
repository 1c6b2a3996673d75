/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes neighbour discovery among outgoing packets. */
#ifndef IPOIB_NDISC_H
#define IPOIB_NDISC_H

#include <linux/ipv6.h>
#include <net/ndisc.h>

u8 __ipoib_ndisc_type(const struct sk_buff *skb);

/* Returns the ICMPv6 type of a packet of neighbour discovery, and 0 for any other. */
static inline u8 ipoib_ndisc_type(const struct sk_buff *skb)
{
	if (skb->protocol != htons(ETH_P_IPV6) || skb_headlen(skb) < sizeof(struct ipv6hdr) ||
	    ipv6_hdr(skb)->nexthdr != IPPROTO_ICMPV6)
		return 0;
	return __ipoib_ndisc_type(skb);
}

#endif
