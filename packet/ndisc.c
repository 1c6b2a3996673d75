// SPDX-License-Identifier: GPL-2.0
/* Recognizes neighbour discovery among outgoing packets. */

#include "packet/ndisc.h"

/* Not inline: taking the address of a local would add a stack protector to the transmit path. */
u8 __ipoib_ndisc_type(const struct sk_buff *skb)
{
	const u8 *type;
	u8 copy;

	type = skb_header_pointer(skb, sizeof(struct ipv6hdr), sizeof(copy), &copy);
	return type && *type >= NDISC_ROUTER_SOLICITATION && *type <= NDISC_REDIRECT ? *type : 0;
}
