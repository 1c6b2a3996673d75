// SPDX-License-Identifier: GPL-2.0
/*
 * Checksums and TCP segmentation for IP over UD. Like silicon, this finds the
 * headers by parsing the frame, and leaves alone what it does not know.
 */
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>

#include "queues.h"

/* Accepts whole TCP and UDP packets, with no IPv6 extension headers. */
bool shca_parse_frame(const void *frame, u32 len, struct shca_layers *at)
{
	void *ip = (void *)frame + SHCA_LINK_HEADER;
	const __be16 *type = frame;
	u32 ip_len;

	*at = (struct shca_layers){};
	if (len < SHCA_LINK_HEADER + sizeof(struct iphdr))
		return false;
	len -= SHCA_LINK_HEADER;

	if (*type == htons(ETH_P_IP)) {
		at->ip4 = ip;
		at->protocol = at->ip4->protocol;
		ip_len = at->ip4->ihl * 4;
		if (at->ip4->version != 4 || ip_len < sizeof(*at->ip4) || ip_is_fragment(at->ip4))
			return false;
	} else if (*type == htons(ETH_P_IPV6) && len >= sizeof(*at->ip6)) {
		at->ip6 = ip;
		at->protocol = at->ip6->nexthdr;
		ip_len = sizeof(*at->ip6);
	} else {
		return false;
	}
	if (len < ip_len)
		return false;

	len -= ip_len;
	if (!(at->protocol == IPPROTO_TCP && len >= sizeof(struct tcphdr)) &&
	    !(at->protocol == IPPROTO_UDP && len >= sizeof(struct udphdr)))
		return false;
	at->l4 = ip + ip_len;
	at->l4_len = len;
	return true;
}

static __sum16 l4_sum(const struct shca_layers *at)
{
	__wsum sum = csum_partial(at->l4, at->l4_len, 0);

	if (at->ip4)
		return csum_tcpudp_magic(at->ip4->saddr, at->ip4->daddr, at->l4_len, at->protocol,
					 sum);
	return csum_ipv6_magic(&at->ip6->saddr, &at->ip6->daddr, at->l4_len, at->protocol, sum);
}

static void fill(const struct shca_layers *at)
{
	struct tcphdr *tcp = at->l4;
	struct udphdr *udp = at->l4;

	if (at->ip4)
		ip_send_check(at->ip4);
	if (at->protocol == IPPROTO_TCP) {
		tcp->check = 0;
		tcp->check = l4_sum(at);
	} else {
		udp->check = 0;
		udp->check = l4_sum(at) ?: CSUM_MANGLED_0;
	}
}

void shca_csum_fill(void *frame, u32 len)
{
	struct shca_layers at;

	if (shca_parse_frame(frame, len, &at))
		fill(&at);
}

bool shca_csum_ok(const void *frame, u32 len, bool ipv6_too)
{
	struct shca_layers at;

	return shca_parse_frame(frame, len, &at) &&
	       (at.ip4 ? !ip_fast_csum(at.ip4, at.ip4->ihl) : ipv6_too) && !l4_sum(&at);
}

bool shca_lso_header_ok(const void *header, u32 len)
{
	struct shca_layers at;

	return shca_parse_frame(header, len, &at) && at.protocol == IPPROTO_TCP &&
	       at.l4_len == __tcp_hdrlen(at.l4);
}

/* @frame is a copy of the LSO header, then the data from @offset on. */
void shca_lso_fix_segment(void *frame, u32 len, u32 index, u32 offset, bool last)
{
	struct tcphdr *tcp;
	struct shca_layers at;

	if (!shca_parse_frame(frame, len, &at))
		return;

	if (at.ip4) {
		at.ip4->tot_len = htons(len - SHCA_LINK_HEADER);
		be16_add_cpu(&at.ip4->id, index);
	} else {
		at.ip6->payload_len = htons(at.l4_len);
	}
	tcp = at.l4;
	be32_add_cpu(&tcp->seq, offset);
	if (index)
		tcp->cwr = 0;
	if (!last) {
		tcp->fin = 0;
		tcp->psh = 0;
	}
	fill(&at);
}
