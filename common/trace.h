/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint for each kind of object, at every change of its state. */
#undef TRACE_SYSTEM
#ifdef IPOIB_TRIAL
#define TRACE_SYSTEM ipoib_try
#else
#define TRACE_SYSTEM ipoib
#endif

#ifndef IPOIB_TRACE_TYPES
#define IPOIB_TRACE_TYPES

#include "ipoib.h"

#define IPOIB_STATE_NAME_LEN	16
#define IPOIB_TRACE_WHY_LEN	48

struct ipoib_change {
	const char *owner;	/* an interface or an HCA */
	const void *gid;
	u32 id;			/* distinguishes objects with the same GID */
	const char *from;
	const char *to;
	const char *why;	/* or NULL */
};

extern const char *const ipoib_link_state_names[];
extern const char *const ipoib_peer_state_names[];
extern const char *const ipoib_conn_state_names[];
extern const char *const ipoib_group_state_names[];
extern const char *const ipoib_path_state_names[];

#endif

#if !defined(IPOIB_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define IPOIB_TRACE_H

#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(ipoib_change,
		    TP_PROTO(const struct ipoib_change *change),
		    TP_ARGS(change),
		    TP_STRUCT__entry(__array(char, owner, IFNAMSIZ)
				     __array(u8, gid, 16)
				     __field(u32, id)
				     __array(char, from, IPOIB_STATE_NAME_LEN)
				     __array(char, to, IPOIB_STATE_NAME_LEN)
				     __array(char, why, IPOIB_TRACE_WHY_LEN)),
		    TP_fast_assign(strscpy_pad(__entry->owner, change->owner, IFNAMSIZ);
				   memcpy(__entry->gid, change->gid, sizeof(__entry->gid));
				   __entry->id = change->id;
				   strscpy_pad(__entry->from, change->from, IPOIB_STATE_NAME_LEN);
				   strscpy_pad(__entry->to, change->to, IPOIB_STATE_NAME_LEN);
				   strscpy_pad(__entry->why, change->why ? change->why : "",
					       sizeof(__entry->why));),
		    TP_printk("%s gid=%pI6c id=%#x %s -> %s %s", __entry->owner, __entry->gid,
			      __entry->id, __entry->from, __entry->to, __entry->why));

DEFINE_EVENT(ipoib_change, ipoib_link_state,
	     TP_PROTO(const struct ipoib_change *change), TP_ARGS(change));
DEFINE_EVENT(ipoib_change, ipoib_peer_state,
	     TP_PROTO(const struct ipoib_change *change), TP_ARGS(change));
DEFINE_EVENT(ipoib_change, ipoib_conn_state,
	     TP_PROTO(const struct ipoib_change *change), TP_ARGS(change));
DEFINE_EVENT(ipoib_change, ipoib_group_state,
	     TP_PROTO(const struct ipoib_change *change), TP_ARGS(change));
DEFINE_EVENT(ipoib_change, ipoib_path_state,
	     TP_PROTO(const struct ipoib_change *change), TP_ARGS(change));

#define ipoib_trace(kind, owner, gid, id, from, to, why)				\
	trace_ipoib_##kind##_state(&(struct ipoib_change){ owner, gid, id,		\
				   ipoib_##kind##_state_names[from],			\
				   ipoib_##kind##_state_names[to], why })

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH common
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
