// SPDX-License-Identifier: GPL-2.0
/*
 * All cutting is done by skb_gso_segment(), after we have changed the packet's gso_size. A
 * smaller gso_size gives segments for a destination with a small MTU. A multiple of the
 * original gives pieces that we then mark as GSO packets themselves.
 */

#include <net/ip6_checksum.h>
#include <net/tcp.h>

#include "packet/gso.h"
#include "packet/offload.h"

/*
 * Finds the TCP or UDP header that @skb has a partial checksum for, and makes sure that it
 * is in the linear part. It goes by the skb's csum_start and csum_offset and does not parse
 * the IP header, whose length field is zero in a BIG TCP packet. The result is all zero if
 * there is no such header.
 */
struct ipoib_headers ipoib_gso_headers(struct sk_buff *skb)
{
	struct ipoib_headers headers = { .exact = true }, none = {};
	u32 start = skb_checksum_start_offset(skb), len;
	const struct tcphdr *tcp;

	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return none;

	if (skb->csum_offset == offsetof(struct udphdr, check)) {
		headers.l4_proto = IPPROTO_UDP;
		len = start + sizeof(struct udphdr);
	} else if (skb->csum_offset == offsetof(struct tcphdr, check) &&
		   pskb_may_pull(skb, start + sizeof(*tcp))) {
		tcp = (const void *)skb->data + start;
		headers.l4_proto = IPPROTO_TCP;
		len = start + tcp->doff * 4;
	} else {
		return none;
	}

	if (len > IPOIB_CM_MAX_MTU || !pskb_may_pull(skb, len))
		return none;
	headers.l4_start = start;
	headers.len = len;
	return headers;
}

static bool ipoib_tcp_is_signed(const struct tcphdr *tcp)
{
	const u8 *end = (const u8 *)tcp + tcp->doff * 4;
	const u8 *option = (const u8 *)(tcp + 1);

	while (end - option >= IPOIB_MIN_OPTION_LEN && option[0] != TCPOPT_EOL) {
		if (option[0] == TCPOPT_MD5SIG || option[0] == TCPOPT_AO)
			return true;
		if (option[0] == TCPOPT_NOP)
			option++;
		else
			option += max_t(u8, option[1], IPOIB_MIN_OPTION_LEN);
	}
	return false;
}

/*
 * Returns the TCP checksum of @skb, by adding the pseudo-header to @sum, the sum of the TCP
 * header and payload.
 */
static __sum16 ipoib_tcp_check(const struct sk_buff *skb, struct ipoib_headers headers, __wsum sum)
{
	u32 len = skb->len - headers.l4_start;

	if (skb->protocol == htons(ETH_P_IP))
		return tcp_v4_check(len, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, sum);
	return tcp_v6_check(len, &ipv6_hdr(skb)->saddr, &ipv6_hdr(skb)->daddr, sum);
}

/*
 * Makes the finished checksum of a TCP segment partial again, which GSO needs. A wrong
 * checksum stays as it is. Otherwise the segments would get correct checksums over damaged
 * data.
 */
int ipoib_gso_unfinish(struct sk_buff *skb, struct ipoib_headers headers)
{
	u32 start = headers.l4_start;
	struct tcphdr *tcp;

	if (skb->ip_summed == CHECKSUM_PARTIAL || skb_is_gso(skb) ||
	    headers.l4_proto != IPPROTO_TCP || !headers.exact ||
	    ipoib_tcp_check(skb, headers, skb_checksum(skb, start, skb->len - start, 0)))
		return 0;
	if (skb_cow_head(skb, 0))
		return -ENOMEM;

	tcp = (void *)skb->data + start;
	tcp->check = ~ipoib_tcp_check(skb, headers, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_headroom(skb) + start;
	skb->csum_offset = offsetof(struct tcphdr, check);
	skb->encapsulation = 0;
	return 0;
}

/* Returns whether @skb is TCP that may be cut into smaller segments than its sender chose. */
bool ipoib_gso_may_resize(const struct sk_buff *skb, struct ipoib_headers headers)
{
	const struct tcphdr *tcp = (const void *)skb->data + headers.l4_start;

	if (headers.l4_proto != IPPROTO_TCP || !headers.exact)
		return false;

	/* GSO needs a partial checksum, and it must be that of this TCP header. */
	if (skb->ip_summed != CHECKSUM_PARTIAL ||
	    skb->csum_offset != offsetof(struct tcphdr, check) ||
	    skb_checksum_start_offset(skb) != headers.l4_start)
		return false;

	/* A SYN, an urgent pointer or a signature would be wrong if copied to each segment. */
	return !tcp->syn && !tcp->urg && !ipoib_tcp_is_signed(tcp);
}

/*
 * Sets the GSO fields of @skb. @type must not have SKB_GSO_TCP_ECN, which is added here if
 * the TCP header has the CWR flag.
 */
static void ipoib_gso_set(struct sk_buff *skb, struct ipoib_headers headers, u32 type, u32 size)
{
	const struct tcphdr *tcp = (const void *)skb->data + headers.l4_start;
	struct skb_shared_info *shinfo = skb_shinfo(skb);

	if (headers.l4_proto == IPPROTO_TCP && tcp->cwr)
		type |= SKB_GSO_TCP_ECN;
	shinfo->gso_type = type;
	shinfo->gso_size = size;
	shinfo->gso_segs = DIV_ROUND_UP(skb->len - headers.len, size);
}

/* Makes TCP packet @skb a GSO packet with @size bytes of payload in each segment. */
int ipoib_gso_resize(struct sk_buff *skb, struct ipoib_headers headers, u32 size)
{
	u32 type = skb_shinfo(skb)->gso_type & ~SKB_GSO_TCP_ECN;

	/* TCP keeps a clone for retransmission, which shares the skb_shared_info. */
	if (skb_unclone(skb, GFP_ATOMIC))
		return -ENOMEM;

	if (!skb_is_gso(skb)) {
		type = skb->protocol == htons(ETH_P_IP) ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6;
		skb->encapsulation = 0;
	}
	if (!skb->encapsulation)
		skb_set_transport_header(skb, headers.l4_start);
	ipoib_gso_set(skb, headers, type, size);
	return 0;
}

/*
 * Turns one TCP segment in a UDP tunnel with an outer checksum into a GSO packet of two, if
 * a peer with these @features accepts that. Returns whether it did. We only assume that the
 * tunnel is of that kind. ipoib_offload_accepted() runs the peer's checks on the result,
 * and so refuses the packet if the assumption is wrong.
 */
bool ipoib_gso_halve(struct sk_buff *skb, u32 features)
{
	struct ipoib_headers headers = ipoib_gso_headers(skb);
	u32 type, start = skb_inner_network_offset(skb);

	if (!ipoib_gso_may_resize(skb, headers) || start >= headers.l4_start ||
	    skb->len - headers.len < 2 * IPOIB_EXT_MIN_GSO_SIZE || skb_unclone(skb, GFP_ATOMIC))
		return false;

	type = inner_ip_hdr(skb)->version == 4 ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6;
	ipoib_gso_set(skb, headers, type | SKB_GSO_UDP_TUNNEL_CSUM,
		      DIV_ROUND_UP(skb->len - headers.len, 2));
	if (ipoib_offload_accepted(skb, features))
		return true;
	skb_gso_reset(skb);
	return false;
}

/* Returns the segments of @skb, or an error. With @partial their checksums stay unfinished. */
struct sk_buff *ipoib_gso_segment(struct sk_buff *skb, bool partial)
{
	netdev_features_t features = NETIF_F_SG;
	struct sk_buff *segments;

	/*
	 * Segmentation expects a tunnel's UDP checksum field to hold only the sum of the
	 * pseudo-header. In a piece from ipoib_gso_split() that checksum is finished
	 * already, and the segments would get wrong ones.
	 */
	if (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_TUNNEL_CSUM) {
		if (!pskb_may_pull(skb, skb_transport_offset(skb) + sizeof(struct udphdr)) ||
		    skb_cow_head(skb, 0))
			return ERR_PTR(-ENOMEM);
		ipoib_offload_unfinish_outer(skb);
	}

	if (partial)
		features |= NETIF_F_IP_CSUM | NETIF_F_IPV6_CSUM;
	segments = skb_gso_segment(skb, features);
	return segments ? segments : ERR_PTR(-EINVAL);
}

static void ipoib_advance_ip_id(struct iphdr *ip, u16 count)
{
	__be16 id = htons(ntohs(ip->id) + count);

	if (ip->version != 4)
		return;
	csum_replace2(&ip->check, ip->id, id);
	ip->id = id;
}

/*
 * Returns a list of GSO packets that each stand for up to @segments segments of @skb, or an
 * error. They look as if GRO had made them, so the peer's GRO can join them.
 * ipoib_gso_headers() must be able to find the headers of @skb. Afterwards the caller must free
 * @skb, and may not use it otherwise.
 */
struct sk_buff *ipoib_gso_split(struct sk_buff *skb, u32 segments)
{
	u32 type = skb_shinfo(skb)->gso_type & ~SKB_GSO_TCP_ECN;
	struct ipoib_headers headers = ipoib_gso_headers(skb);
	u32 size = skb_shinfo(skb)->gso_size;
	struct sk_buff *list, *piece;
	u16 unused_ids = 0;

	if (skb_unclone(skb, GFP_ATOMIC))
		return ERR_PTR(-ENOMEM);
	skb_shinfo(skb)->gso_size = segments * size;
	list = ipoib_gso_segment(skb, true);
	if (IS_ERR(list))
		return list;

	for (piece = list; piece; piece = piece->next) {
		/*
		 * The stack advanced the IPv4 ID by one for each piece. But a piece stands
		 * for @segments segments, each of which will need an ID of its own.
		 */
		ipoib_advance_ip_id(ip_hdr(piece), unused_ids);
		if (piece->encapsulation)
			ipoib_advance_ip_id(inner_ip_hdr(piece), unused_ids);
		unused_ids += segments - 1;

		if (piece->len - headers.len > size && piece->ip_summed == CHECKSUM_PARTIAL &&
		    skb_checksum_start_offset(piece) == headers.l4_start)
			ipoib_gso_set(piece, headers, type, size);
	}
	return list;
}
