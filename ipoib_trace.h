/* SPDX-License-Identifier: GPL-2.0 */
/* A tracepoint for each kind of object, at every change of its state. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ipoib

#if !defined(IPOIB_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define IPOIB_TRACE_H

#include <linux/tracepoint.h>

#include "ipoib.h"

#define IPOIB_LINK_STATES						\
	EM(LINK, DOWN) EM(LINK, HCA_FAILED) EM(LINK, NO_CABLE)		\
	EM(LINK, NO_SM) EM(LINK, NO_PKEY) EM(LINK, NO_GID)		\
	EM(LINK, JOINING) EM(LINK, SA_SILENT) EM(LINK, NO_GROUP)	\
	EM(LINK, RATE_MISMATCH) EM(LINK, MTU_MISMATCH)			\
	EM(LINK, JOIN_REFUSED) EMe(LINK, UP)
#define IPOIB_PEER_STATES						\
	EM(PEER, RESOLVING) EM(PEER, IDLE) EM(PEER, CONNECTING)		\
	EM(PEER, CONNECTED) EM(PEER, FALLBACK) EM(PEER, RETRYING)	\
	EMe(PEER, DEAD)
#define IPOIB_CONN_STATES						\
	EM(CONN, OPENING) EM(CONN, REQUESTED) EM(CONN, ADMITTING)	\
	EM(CONN, REPLIED) EM(CONN, ESTABLISHED) EMe(CONN, CLOSING)
#define IPOIB_GROUP_STATES						\
	EM(GROUP, WAITING) EM(GROUP, JOINING) EMe(GROUP, JOINED)
#define IPOIB_PATH_STATES						\
	EM(PATH, SETTLED) EM(PATH, WANTED) EM(PATH, ASKING) EMe(PATH, ANSWERED)

#undef EM
#undef EMe
#define EM(kind, name)	TRACE_DEFINE_ENUM(IPOIB_##kind##_##name);
#define EMe(kind, name)	TRACE_DEFINE_ENUM(IPOIB_##kind##_##name);

IPOIB_LINK_STATES
IPOIB_PEER_STATES
IPOIB_CONN_STATES
IPOIB_GROUP_STATES
IPOIB_PATH_STATES

#undef EM
#undef EMe
#define EM(kind, name)	{ IPOIB_##kind##_##name, #name },
#define EMe(kind, name)	{ IPOIB_##kind##_##name, #name }

DECLARE_EVENT_CLASS(ipoib_state,
	TP_PROTO(const char *name, const void *gid, u32 number, u8 from, u8 to),
	TP_ARGS(name, gid, number, from, to),
	TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			 __array(u8, gid, 16)
			 __field(u32, number)
			 __field(u8, from)
			 __field(u8, to)),
	TP_fast_assign(strscpy_pad(__entry->name, name, IFNAMSIZ);
		       memcpy(__entry->gid, gid, 16);
		       __entry->number = number;
		       __entry->from = from;
		       __entry->to = to;),
	TP_printk("%s gid=%pI6c pkey=%#x %s -> %s", __entry->name, __entry->gid, __entry->number,
		  __print_symbolic(__entry->from, IPOIB_LINK_STATES),
		  __print_symbolic(__entry->to, IPOIB_LINK_STATES))
);

DEFINE_EVENT(ipoib_state, ipoib_link_state,
	TP_PROTO(const char *name, const void *gid, u32 number, u8 from, u8 to),
	TP_ARGS(name, gid, number, from, to)
);

/* The same fields, with another meaning of the number and the states. */
#define IPOIB_STATE_EVENT(event, label, states)						\
	DEFINE_EVENT_PRINT(ipoib_state, event,						\
		TP_PROTO(const char *name, const void *gid, u32 number, u8 from, u8 to),\
		TP_ARGS(name, gid, number, from, to),					\
		TP_printk("%s gid=%pI6c " label "=%#x %s -> %s", __entry->name,		\
			  __entry->gid, __entry->number,				\
			  __print_symbolic(__entry->from, states),			\
			  __print_symbolic(__entry->to, states)))

IPOIB_STATE_EVENT(ipoib_peer_state, "qpn", IPOIB_PEER_STATES);
IPOIB_STATE_EVENT(ipoib_group_state, "mlid", IPOIB_GROUP_STATES);
IPOIB_STATE_EVENT(ipoib_path_state, "lid", IPOIB_PATH_STATES);

TRACE_EVENT(ipoib_conn_state,
	TP_PROTO(const char *name, const void *gid, u32 psn, u8 from, u8 to, const char *why),
	TP_ARGS(name, gid, psn, from, to, why),
	TP_STRUCT__entry(__array(char, name, IFNAMSIZ)
			 __array(u8, gid, 16)
			 __array(char, why, 48)
			 __field(u32, psn)
			 __field(u8, from)
			 __field(u8, to)),
	TP_fast_assign(strscpy_pad(__entry->name, name, IFNAMSIZ);
		       memcpy(__entry->gid, gid, 16);
		       strscpy_pad(__entry->why, why ?: "", sizeof(__entry->why));
		       __entry->psn = psn;
		       __entry->from = from;
		       __entry->to = to;),
	TP_printk("%s gid=%pI6c psn=%#x %s -> %s %s", __entry->name, __entry->gid, __entry->psn,
		  __print_symbolic(__entry->from, IPOIB_CONN_STATES),
		  __print_symbolic(__entry->to, IPOIB_CONN_STATES), __entry->why)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE ipoib_trace
#include <trace/define_trace.h>
