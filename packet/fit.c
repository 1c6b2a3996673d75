// SPDX-License-Identifier: GPL-2.0
/*
 * Segments, fragments, linearizes or checksums a packet that its send queue cannot
 * post as it is. A packet that is too large and may not be split gets an ICMP
 * error.
 */

#include <linux/icmpv6.h>
#include <net/dst_metadata.h>
#include <net/icmp.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include "common/stats.h"
#include "packet/fit.h"
#include "packet/gso.h"

#define IPOIB_MAX_TOO_BIG	64

/*
 * ipoib_fits_halved() leaves packets below this size alone, because finishing their
 * checksum is cheaper than turning them into GSO packets.
 */
#define IPOIB_MIN_HALVED	SZ_4K

/* Fragment offsets count in units of this many bytes. */
#define IPOIB_MIN_FRAG_PAYLOAD	8

/*
 * Packets that are owed an ICMP "too big". A work item sends the errors, because we
 * find these packets under a TX queue's lock and the error may leave by that queue.
 */
struct ipoib_too_big {
	struct sk_buff_head packets;
	struct work_struct work;
};

static u32 *ipoib_too_big_mtu(struct sk_buff *skb)
{
	return (u32 *)skb->cb;
}

static void ipoib_too_big_work(struct work_struct *work)
{
	struct ipoib_too_big *too_big = container_of(work, struct ipoib_too_big, work);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&too_big->packets))) {
		u32 mtu = *ipoib_too_big_mtu(skb);

		memset(skb->cb, 0, sizeof(skb->cb));
		local_bh_disable();
		rcu_read_lock();
		skb_dst_update_pmtu_no_confirm(skb, mtu);
		if (skb->protocol == htons(ETH_P_IP))
			icmp_ndo_send(skb, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, htonl(mtu));
		else
			icmpv6_ndo_send(skb, ICMPV6_PKT_TOOBIG, 0, mtu);
		rcu_read_unlock();
		local_bh_enable();
		kfree_skb_reason(skb, SKB_DROP_REASON_PKT_TOO_BIG);
	}
}

int ipoib_too_big_create(struct ipoib_dev *priv)
{
	priv->too_big = kzalloc(sizeof(*priv->too_big), GFP_KERNEL);
	if (!priv->too_big)
		return -ENOMEM;
	skb_queue_head_init(&priv->too_big->packets);
	INIT_WORK(&priv->too_big->work, ipoib_too_big_work);
	return 0;
}

void ipoib_too_big_destroy(struct ipoib_dev *priv)
{
	flush_work(&priv->too_big->work);
	kfree(priv->too_big);
}

/*
 * Consumes @skb, which exceeds @mtu, and queues an ICMP "too big" error for its sender. No
 * error is sent if @skb is not IP or has no route, or if IPOIB_MAX_TOO_BIG errors are waiting.
 */
static void ipoib_too_big_report(struct ipoib_dev *priv, struct sk_buff *skb,
				 struct ipoib_headers headers, u32 mtu)
{
	/* An error needs an IP packet with a route. Frames from packet sockets have no route. */
	bool can_answer = headers.len && skb_valid_dst(skb);
	struct ipoib_too_big *too_big = priv->too_big;

	if (!can_answer || skb_queue_len_lockless(&too_big->packets) >= IPOIB_MAX_TOO_BIG) {
		ipoib_drop(priv, skb, IPOIB_TX_TOO_BIG);
		return;
	}
	ipoib_count(priv, IPOIB_TX_TOO_BIG);
	*ipoib_too_big_mtu(skb) = mtu;
	skb_queue_tail(&too_big->packets, skb);
	queue_work(ipoib_wq, &too_big->work);
}

/* Returns whether the HCA can segment this GSO packet itself (LSO). */
static bool ipoib_hca_segments(const struct sk_buff *skb, struct ipoib_headers headers,
			       const struct ipoib_tx_caps *caps)
{
	u32 plain_tcp = skb->protocol == htons(ETH_P_IP) ? SKB_GSO_TCPV4 : SKB_GSO_TCPV6;
	const struct skb_shared_info *shinfo = skb_shinfo(skb);

	if (!(caps->lso_types & plain_tcp) || shinfo->nr_frags >= caps->max_frags)
		return false;

	/* An HCA knows only plain TCP, without ECN or a tunnel. */
	if (headers.l4_proto != IPPROTO_TCP || (shinfo->gso_type & ~SKB_GSO_DODGY) != plain_tcp)
		return false;

	/* There must be a payload, and the skb must agree with us on where TCP starts. */
	if (skb->len <= headers.len || skb_transport_offset(skb) != headers.l4_start)
		return false;

	return skb->ip_summed == CHECKSUM_PARTIAL && ipoib_may_stay_partial(skb, caps);
}

static struct sk_buff *ipoib_segment(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	bool partial = skb->ip_summed == CHECKSUM_PARTIAL && ipoib_may_stay_partial(skb, caps);

	/*
	 * A packet in a UDP tunnel has an inner and an outer checksum. If the destination
	 * takes no partial checksum, both must be computed in software. We then have the
	 * stack leave the inner one partial, which lets it derive the outer one from the
	 * headers alone. ipoib_fit_checksum() finishes the inner one later, so the data is
	 * summed only once.
	 */
	if (skb->encapsulation && (skb_shinfo(skb)->gso_type & SKB_GSO_UDP_TUNNEL_CSUM))
		partial = !(skb->protocol == htons(ETH_P_IP) ? caps->partial_ipv4 :
							       caps->partial_ipv6);
	return ipoib_gso_segment(skb, partial);
}

/*
 * Overwrites the options of @ip that lack the copy bit with NOPs, and updates the header
 * checksum. By RFC 791, such options belong to the first fragment only.
 */
static void ipoib_blank_ipv4_options(struct iphdr *ip)
{
	u8 *end = (u8 *)ip + ip->ihl * 4;
	u8 *option = (u8 *)(ip + 1);

	while (end - option >= IPOIB_MIN_OPTION_LEN && option[0] != IPOPT_END) {
		u32 len = 1;

		if (option[0] != IPOPT_NOOP)
			len = clamp_t(u32, option[1], IPOIB_MIN_OPTION_LEN, end - option);
		if (!IPOPT_COPIED(option[0]))
			memset(option, IPOPT_NOOP, len);
		option += len;
	}
	ip_send_check(ip);
}

static struct sk_buff *ipoib_fragment_ipv4(struct sk_buff *skb, u32 header_len, u32 mtu)
{
	struct sk_buff *list = NULL, **tail = &list;
	struct ip_frag_state state;

	ip_frag_init(skb, header_len, 0, mtu - header_len, false, &state);
	while (state.left) {
		struct sk_buff *fragment = ip_frag_next(skb, &state);

		if (IS_ERR(fragment)) {
			kfree_skb_list(list);
			return fragment;
		}
		if (list && header_len > sizeof(struct iphdr))
			ipoib_blank_ipv4_options(ip_hdr(fragment));
		*tail = fragment;
		tail = &fragment->next;
	}
	return list;
}

static struct sk_buff *ipoib_fragment_ipv6(struct sk_buff *skb, u32 mtu)
{
	struct sk_buff *list = NULL, **tail = &list, *fragment = NULL;
	struct ipv6hdr *ip = ipv6_hdr(skb);
	struct ip6_frag_state state;
	struct frag_hdr old = {}, *last;
	int header_len;
	u8 *next_header;

	header_len = ip6_find_1stfragopt(skb, &next_header);
	if (header_len < 0 || header_len > skb_headlen(skb))
		return ERR_PTR(-EMSGSIZE);
	if (header_len + sizeof(struct frag_hdr) + IPOIB_MIN_FRAG_PAYLOAD > mtu)
		return ERR_PTR(-EMSGSIZE);

	ip6_frag_init(skb, header_len, mtu - header_len - sizeof(old), 0, 0, next_header,
		      *next_header, ipv6_select_ident(dev_net(skb->dev), &ip->daddr, &ip->saddr),
		      &state);
	if (*next_header == NEXTHDR_FRAGMENT) {
		/* It is a fragment already, so the new ones continue its ID and offset. */
		if (skb_copy_bits(skb, header_len, &old, sizeof(old)))
			return ERR_PTR(-EMSGSIZE);
		state.nexthdr = old.nexthdr;
		state.frag_id = old.identification;
		state.offset = ntohs(old.frag_off) & IP6_OFFSET;
		state.ptr += sizeof(old);
		state.left -= sizeof(old);
	}

	do {
		fragment = ip6_frag_next(skb, &state);
		if (IS_ERR(fragment)) {
			kfree_skb_list(list);
			return fragment;
		}
		*tail = fragment;
		tail = &fragment->next;
	} while (state.left);

	/* If more fragments followed the original, they also follow our last one. */
	last = (struct frag_hdr *)(fragment->data + header_len);
	last->frag_off |= old.frag_off & htons(IP6_MF);
	return list;
}

static bool ipoib_may_fragment(const struct sk_buff *skb, struct ipoib_headers headers)
{
	if (!headers.exact)
		return false;
	if (skb->ignore_df)
		return true;
	if (skb->protocol == htons(ETH_P_IP))
		return !(ip_hdr(skb)->frag_off & htons(IP_DF));
	/* Only its source may fragment IPv6, so this must be a fragment of our own stack's. */
	return !skb->skb_iif && ipv6_hdr(skb)->nexthdr == NEXTHDR_FRAGMENT;
}

static struct sk_buff *ipoib_fragment(struct sk_buff *skb, struct ipoib_headers headers, u32 mtu)
{
	if (!ipoib_may_fragment(skb, headers))
		return ERR_PTR(-EMSGSIZE);
	if (skb->ip_summed == CHECKSUM_PARTIAL && skb_checksum_help(skb))
		return ERR_PTR(-ENOMEM);
	if (skb->protocol == htons(ETH_P_IP))
		return ipoib_fragment_ipv4(skb, headers.l4_start, mtu);
	if (IS_ENABLED(CONFIG_IPV6))
		return ipoib_fragment_ipv6(skb, mtu);
	return ERR_PTR(-EMSGSIZE);
}

/*
 * Returns the payload size that the TCP segments of @skb must shrink to in order to fit @caps.
 * Returns 0 if they fit already, or if ipoib_gso_may_resize() forbids it.
 */
static u32 ipoib_segment_limit(const struct sk_buff *skb, struct ipoib_headers headers,
			       const struct ipoib_tx_caps *caps)
{
	u32 limit = caps->mtu - headers.len;
	u32 size = skb_shinfo(skb)->gso_size;

	if (!size)
		size = skb->len - headers.len;

	/*
	 * An skb with too many fragments would have to be linearized, which needs a
	 * high-order page. Segments that span only a few pages avoid that. Each needs
	 * one SGE for its headers, and one more if it starts in the middle of a page.
	 */
	if (skb_shinfo(skb)->nr_frags >= caps->max_frags) {
		if (caps->max_frags > 2)
			limit = min_t(u32, limit, (caps->max_frags - 2) * PAGE_SIZE);
		else
			limit = min_t(u32, limit, PAGE_SIZE / 2);
	}

	return size > limit && ipoib_gso_may_resize(skb, headers) ? limit : 0;
}

/*
 * Returns a list of the segments or fragments of @skb, or @skb itself if it need
 * not be split, or an error. -EMSGSIZE means that it is too large and may not be
 * split.
 */
static struct sk_buff *ipoib_cut(struct ipoib_dev *priv, struct sk_buff *skb,
				 struct ipoib_headers headers, const struct ipoib_tx_caps *caps)
{
	struct ipoib_headers inner = headers;
	struct sk_buff *pieces;
	u32 size;

	/*
	 * TCP can be cut into smaller segments only while its checksum is partial. We may
	 * have finished this packet's checksum ourselves, when we fitted it for a
	 * connection that has since ended. So make it partial again.
	 */
	if (skb->len > caps->mtu && ipoib_gso_unfinish(skb, headers))
		return ERR_PTR(-ENOMEM);

	/*
	 * In a tunnel, it is the inner TCP packet that is resized. We do that only for a
	 * GSO packet, since only then do we know that the tunnel's headers may be copied to
	 * each segment.
	 */
	if (skb_is_gso(skb) && skb->encapsulation)
		inner = ipoib_gso_headers(skb);
	if (inner.len && caps->mtu > inner.len) {
		size = ipoib_segment_limit(skb, inner, caps);
		if (size && ipoib_gso_resize(skb, inner, size))
			return ERR_PTR(-ENOMEM);
	}

	if (skb_is_gso(skb)) {
		if (!skb_gso_validate_network_len(skb, caps->mtu))
			return ERR_PTR(-EMSGSIZE);
		if (ipoib_hca_segments(skb, headers, caps))
			return skb;
		pieces = ipoib_segment(skb, caps);
		if (!IS_ERR(pieces))
			ipoib_count(priv, IPOIB_TX_SEGMENTED);
		return pieces;
	}

	if (skb->len <= caps->mtu)
		return skb;
	pieces = ipoib_fragment(skb, headers, caps->mtu);
	if (!IS_ERR(pieces))
		ipoib_count(priv, IPOIB_TX_FRAGMENTED);
	return pieces;
}

/*
 * Replaces the page fragments of @skb with a copy that is packed into new pages. The copy uses
 * high-order pages if they can be allocated, and single pages otherwise.
 */
int ipoib_copy_pages(struct sk_buff *skb)
{
	struct skb_shared_info *old, *new;
	u32 i, offset = skb_headlen(skb);
	struct sk_buff *copy;
	int err;

	/* The pages of MSG_ZEROCOPY have an owner to notify, which the core's copy does. */
	if (skb_zcopy(skb))
		return skb_copy_ubufs(skb, GFP_ATOMIC);

	if (skb_unclone(skb, GFP_ATOMIC))
		return -ENOMEM;
	copy = alloc_skb_with_frags(0, skb->data_len, PAGE_ALLOC_COSTLY_ORDER, &err, GFP_ATOMIC);
	if (!copy)
		return -ENOMEM;

	old = skb_shinfo(skb);
	new = skb_shinfo(copy);
	for (i = 0; i < new->nr_frags; i++) {
		skb_copy_bits(skb, offset, skb_frag_address(&new->frags[i]),
			      skb_frag_size(&new->frags[i]));
		offset += skb_frag_size(&new->frags[i]);
	}

	/* Trade the pages, so that @skb keeps its socket and freeing @copy puts the old ones. */
	for (i = 0; i < max(old->nr_frags, new->nr_frags); i++)
		swap(old->frags[i], new->frags[i]);
	swap(old->nr_frags, new->nr_frags);
	compat_skb_copy_pp_recycle(copy, skb);
	consume_skb(copy);
	return 0;
}

/*
 * Copies a packet's data so that it has fewer than @caps->max_frags fragments. A large
 * packet goes into separate pages if few enough will hold it, because linearizing it needs
 * contiguous memory, which is harder to get.
 */
static int ipoib_gather(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (skb->len > PAGE_SIZE && DIV_ROUND_UP(skb->data_len, PAGE_SIZE) < caps->max_frags)
		return ipoib_copy_pages(skb);
	return __skb_linearize(skb);
}

/* Completes the checksum of @skb, if it is partial and @caps do not allow that. */
int ipoib_fit_checksum(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (skb->ip_summed != CHECKSUM_PARTIAL)
		return 0;
	if (ipoib_may_stay_partial(skb, caps)) {
		/*
		 * The partial checksum is that of the outermost TCP or UDP header, so it
		 * can be offloaded as if the packet had no tunnel inside.
		 */
		skb->encapsulation = 0;
		return 0;
	}
	return ipoib_peer_offloads(skb, caps) ? 0 : skb_checksum_help(skb);
}

static int ipoib_finish(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (skb_shinfo(skb)->nr_frags >= caps->max_frags && ipoib_gather(skb, caps))
		return -ENOMEM;
	return ipoib_fit_checksum(skb, caps);
}

/*
 * Gives @skb a private copy of its shared pages, if @caps do not let its checksum stay partial.
 * The pages that sendfile() gives us can change at any time, so they must be copied before we
 * compute their checksum. The stack would copy them into one piece of up to 128 KiB, which
 * fails when memory is fragmented.
 */
static int ipoib_copy_shared_pages(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	int err;

	if (!skb_has_shared_frag(skb) || skb->ip_summed != CHECKSUM_PARTIAL ||
	    ipoib_may_stay_partial(skb, caps))
		return 0;

	err = ipoib_copy_pages(skb);
	if (!err)
		compat_skb_clear_shared_frag(skb);
	return err;
}

/*
 * Tries to turn @skb, one large TCP segment in a UDP tunnel, into a GSO packet of two segments.
 * Returns true if it did, and @skb can then be posted as it is.
 *
 * An extended peer takes a tunnel's packet with an outer checksum and a partial inner one only
 * as a GSO packet; see ipoib_wire_get_tunnel(). But at a large MTU, TCP sends single large
 * segments, whose checksum we would otherwise have to compute.
 */
static bool ipoib_fits_halved(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	if (!skb->encapsulation || !(caps->features & IPOIB_FEATURE_TUNNELS) || skb_is_gso(skb) ||
	    skb->len < IPOIB_MIN_HALVED || skb->len > caps->mtu)
		return false;
	return skb_shinfo(skb)->nr_frags < caps->max_frags && ipoib_gso_halve(skb, caps->features);
}

/* Does the work of ipoib_fit() for a packet that need not be split into GSO packets. */
static struct sk_buff *ipoib_fit_one(struct ipoib_dev *priv, struct sk_buff *skb,
				     const struct ipoib_tx_caps *caps)
{
	struct ipoib_headers headers = {};
	struct sk_buff *list = skb;

	if (ipoib_fits_halved(skb, caps))
		return skb;
	if (ipoib_copy_shared_pages(skb, caps))
		goto drop;

	if (skb_is_gso(skb) || skb->len > caps->mtu ||
	    skb_shinfo(skb)->nr_frags >= caps->max_frags) {
		u8 copy[IPOIB_MAX_HEADERS] __aligned(4);
		const void *start;

		start = skb_header_pointer(skb, 0, min_t(u32, skb->len, sizeof(copy)), copy);
		if (start)
			headers = ipoib_wire_headers(skb->protocol, start, skb->len);
		if (!pskb_may_pull(skb, headers.len))
			goto drop;

		list = ipoib_cut(priv, skb, headers, caps);
		if (list == ERR_PTR(-EMSGSIZE)) {
			ipoib_too_big_report(priv, skb, headers, caps->mtu);
			return NULL;
		}
		if (IS_ERR(list))
			goto drop;
		if (list != skb)
			consume_skb(skb);
	}

	for (skb = list; skb; skb = skb->next) {
		if (ipoib_finish(skb, caps)) {
			ipoib_count(priv, IPOIB_TX_NO_MEMORY);
			kfree_skb_list(list);
			return NULL;
		}
	}
	return list;

drop:
	ipoib_drop(priv, skb, list == ERR_PTR(-EINVAL) ? IPOIB_TX_MALFORMED : IPOIB_TX_NO_MEMORY);
	return NULL;
}

/*
 * Decides whether GSO packet @skb must first be split by ipoib_gso_split() to fit @caps.
 * Returns the number of segments for each piece, or 0 if it is not to be split.
 */
static u32 ipoib_segments_per_piece(struct sk_buff *skb, const struct ipoib_tx_caps *caps)
{
	u32 limit = IPOIB_MAX_GSO_LEN, size = skb_shinfo(skb)->gso_size;
	bool train = ipoib_is_train(skb);
	u32 header_len;

	if (caps->features & (train ? IPOIB_FEATURE_TRAINS : IPOIB_FEATURE_GSO))
		limit = caps->mtu;
	if (skb->len <= limit && !train)
		return 0;

	header_len = ipoib_gso_headers(skb).len;
	if (!header_len)
		return 0;
	if (header_len + size > caps->mtu) {
		/*
		 * Unlike TCP segments, UDP datagrams cannot be made smaller. So split the
		 * train into single datagrams, and each is then fragmented or refused by
		 * itself.
		 */
		if (train)
			return 1;
		limit = IPOIB_MAX_GSO_LEN;
	}
	return skb->len > limit ? max((limit - header_len) / size, 1U) : 0;
}

/**
 * ipoib_fit() - turn a packet into packets that a send queue can post
 * @priv: the interface
 * @skb: the packet, which is consumed
 * @caps: the limits of the send queue
 *
 * Return: packets linked by their next pointers, or NULL if @skb was dropped and counted.
 */
struct sk_buff *ipoib_fit(struct ipoib_dev *priv, struct sk_buff *skb,
			  const struct ipoib_tx_caps *caps)
{
	u32 segments = skb_is_gso(skb) ? ipoib_segments_per_piece(skb, caps) : 0;
	struct sk_buff *pieces, *next, *list = NULL, **end = &list;

	if (!segments)
		return ipoib_fit_one(priv, skb, caps);

	pieces = ipoib_gso_split(skb, segments);
	if (IS_ERR(pieces)) {
		ipoib_drop(priv, skb,
			   pieces == ERR_PTR(-ENOMEM) ? IPOIB_TX_NO_MEMORY : IPOIB_TX_MALFORMED);
		return NULL;
	}
	consume_skb(skb);

	skb_list_walk_safe(pieces, skb, next) {
		skb_mark_not_on_list(skb);
		*end = ipoib_fits(skb, caps) ? skb : ipoib_fit_one(priv, skb, caps);
		while (*end)
			end = &(*end)->next;
	}
	return list;
}
