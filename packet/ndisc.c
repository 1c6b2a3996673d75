// SPDX-License-Identifier: GPL-2.0
/* Recognizes neighbour discovery among outgoing packets. */

#include "packet/ndisc.h"

/* This is not inline, as its buffer would give every sender a stack protector. */
u8 __ipoib_ndisc_type(const struct sk_buff *skb)
{
	const u8 *type;
	u8 copy;

	type = skb_header_pointer(skb, sizeof(struct ipv6hdr), sizeof(copy), &copy);
	return type && *type >= NDISC_ROUTER_SOLICITATION && *type <= NDISC_REDIRECT ? *type : 0;
}
