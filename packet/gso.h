/* SPDX-License-Identifier: GPL-2.0 */
/* Changes how a packet is divided into segments. All of these functions may move its headers. */
#ifndef IPOIB_GSO_H
#define IPOIB_GSO_H

#include "ipoib.h"
#include "packet/headers.h"

/* A TCP or IPv4 option, other than padding, starts with a type byte and a length byte. */
#define IPOIB_MIN_OPTION_LEN	2

struct ipoib_headers ipoib_gso_headers(struct sk_buff *skb);
int ipoib_gso_unfinish(struct sk_buff *skb, struct ipoib_headers headers);
bool ipoib_gso_may_resize(const struct sk_buff *skb, struct ipoib_headers headers);
int ipoib_gso_resize(struct sk_buff *skb, struct ipoib_headers headers, u32 size);
bool ipoib_gso_halve(struct sk_buff *skb, u32 features);
struct sk_buff *ipoib_gso_segment(struct sk_buff *skb, bool partial);
struct sk_buff *ipoib_gso_split(struct sk_buff *skb, u32 segments);

#endif
