/* SPDX-License-Identifier: GPL-2.0 */
/* ICMP errors and IP fragments on RHEL 8, whose stack does not offer them to drivers. */
#ifndef IPOIB_COMPAT_IP_H
#define IPOIB_COMPAT_IP_H

#include <linux/icmpv6.h>
#include <net/icmp.h>
#include <net/ip.h>
#include <net/ipv6.h>

/*
 * icmp_ndo_send() and icmpv6_ndo_send() undo source NAT before they address the error. These
 * stand-ins send the error to the packet's translated source, and rely on NAT to pass it on to
 * the real sender.
 */
#ifndef HAVE_ICMP_NDO_SEND
#define icmp_ndo_send icmp_send
#endif

#ifndef HAVE_ICMPV6_NDO_SEND
#define icmpv6_ndo_send icmpv6_send
#endif

/* How far a packet has been cut. Its data must begin with the IP header. */
struct compat_frag_state {
	u32 header_len;		/* what each fragment repeats */
	u32 most;		/* payload of a fragment */
	u32 headroom, tailroom;
	u32 ptr, left;		/* where the rest of the payload is in the packet */
	u32 offset;		/* and where it belongs in the datagram */

	bool dont_fragment;	/* IPv4 */

	u32 link;		/* IPv6: offset of the nexthdr byte to set to NEXTHDR_FRAGMENT */
	__be32 frag_id;
	u8 nexthdr;
};

/*
 * Returns the next fragment as a new skb: a copy of the headers, then @gap bytes for the caller
 * to fill in, then the next piece of the payload.
 */
static inline struct sk_buff *compat_frag_cut(struct sk_buff *skb, struct compat_frag_state *state,
					      u32 gap)
{
	u32 len = state->left <= state->most ? state->left : round_down(state->most, 8);
	u32 start = state->header_len + gap;
	struct sk_buff *piece;

	piece = alloc_skb(state->headroom + start + len + state->tailroom, GFP_ATOMIC);
	if (!piece)
		return ERR_PTR(-ENOMEM);
	skb_reserve(piece, state->headroom);
	skb_put(piece, start + len);
	if (skb_copy_bits(skb, 0, piece->data, state->header_len) ||
	    skb_copy_bits(skb, state->ptr, piece->data + start, len)) {
		kfree_skb(piece);
		return ERR_PTR(-EINVAL);
	}
	skb_reset_network_header(piece);
	skb_set_transport_header(piece, start);

	/*
	 * A fragment may yet be queued, fragmented again or answered with "too big". So it
	 * needs the original packet's device, priority, hash, route and socket.
	 */
	piece->dev = skb->dev;
	piece->protocol = skb->protocol;
	piece->priority = skb->priority;
	skb_copy_hash(piece, skb);
	skb_dst_copy(piece, skb);
	if (skb->sk)
		skb_set_owner_w(piece, skb->sk);

	state->ptr += len;
	state->left -= len;
	state->offset += len;
	return piece;
}

#ifndef HAVE_IP_FRAG_NEXT
#define ip_frag_state compat_frag_state

static inline void ip_frag_init(struct sk_buff *skb, u32 header_len, u32 headroom, u32 most,
				bool dont_fragment, struct ip_frag_state *state)
{
	*state = (struct ip_frag_state){
		.header_len = header_len,
		.most = most,
		.headroom = headroom,
		.ptr = header_len,
		.left = skb->len - header_len,
		.offset = (ntohs(ip_hdr(skb)->frag_off) & IP_OFFSET) * 8,
		.dont_fragment = dont_fragment,
	};
}

/*
 * Every fragment gets a copy of all the IP options. The caller must blank the options that only
 * the first fragment may carry.
 */
static inline struct sk_buff *ip_frag_next(struct sk_buff *skb, struct ip_frag_state *state)
{
	u16 field = state->offset / 8 | (state->dont_fragment ? IP_DF : 0);
	struct sk_buff *piece = compat_frag_cut(skb, state, 0);
	struct iphdr *ip;

	if (IS_ERR(piece))
		return piece;
	ip = ip_hdr(piece);
	if (state->left || ip->frag_off & htons(IP_MF))
		field |= IP_MF;
	ip->frag_off = htons(field);
	ip->tot_len = htons(piece->len);
	ip_send_check(ip);
	return piece;
}
#endif

#ifndef HAVE_IP6_FRAG_NEXT
#define ip6_frag_state compat_frag_state

static inline void ip6_frag_init(struct sk_buff *skb, u32 header_len, u32 most, u16 tailroom,
				 int headroom, u8 *link, u8 nexthdr, __be32 id,
				 struct ip6_frag_state *state)
{
	*state = (struct ip6_frag_state){
		.header_len = header_len,
		.most = most,
		.headroom = headroom,
		.tailroom = tailroom,
		.ptr = header_len,
		.left = skb->len - header_len,
		.link = link - skb->data,
		.frag_id = id,
		.nexthdr = nexthdr,
	};
}

static inline struct sk_buff *ip6_frag_next(struct sk_buff *skb, struct ip6_frag_state *state)
{
	u16 offset = state->offset;
	struct sk_buff *piece = compat_frag_cut(skb, state, sizeof(struct frag_hdr));

	if (IS_ERR(piece))
		return piece;
	piece->data[state->link] = NEXTHDR_FRAGMENT;
	*(struct frag_hdr *)(piece->data + state->header_len) = (struct frag_hdr){
		.nexthdr = state->nexthdr,
		.frag_off = htons(offset | (state->left ? IP6_MF : 0)),
		.identification = state->frag_id,
	};
	ipv6_hdr(piece)->payload_len = htons(piece->len - sizeof(struct ipv6hdr));
	return piece;
}
#endif

#endif
