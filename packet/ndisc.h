/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes neighbour discovery among outgoing packets. */
#ifndef IPOIB_NDISC_H
#define IPOIB_NDISC_H

#include <linux/ipv6.h>
#include <net/ndisc.h>

static inline bool ipoib_is_ndisc(const struct sk_buff *skb)
{
	const u8 *type;
	u8 copy;

	if (skb->protocol != htons(ETH_P_IPV6) || skb_headlen(skb) < sizeof(struct ipv6hdr) ||
	    ipv6_hdr(skb)->nexthdr != IPPROTO_ICMPV6)
		return false;

	type = skb_header_pointer(skb, sizeof(struct ipv6hdr), sizeof(copy), &copy);
	return type && *type >= NDISC_ROUTER_SOLICITATION && *type <= NDISC_REDIRECT;
}

#endif
