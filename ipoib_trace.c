// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints, and names the states as ipoibctl does. */

#define CREATE_TRACE_POINTS
#include "ipoib_trace.h"

const char *const ipoib_link_state_names[] = {
	[IPOIB_LINK_DOWN]		= "down",
	[IPOIB_LINK_HCA_FAILED]		= "hca-failed",
	[IPOIB_LINK_NO_CABLE]		= "no-cable",
	[IPOIB_LINK_NO_SM]		= "no-sm",
	[IPOIB_LINK_NO_PKEY]		= "no-pkey",
	[IPOIB_LINK_NO_GID]		= "no-gid",
	[IPOIB_LINK_JOINING]		= "joining",
	[IPOIB_LINK_SA_SILENT]		= "sa-silent",
	[IPOIB_LINK_NO_GROUP]		= "no-group",
	[IPOIB_LINK_RATE_MISMATCH]	= "rate-mismatch",
	[IPOIB_LINK_MTU_MISMATCH]	= "mtu-mismatch",
	[IPOIB_LINK_JOIN_REFUSED]	= "join-refused",
	[IPOIB_LINK_UP]			= "up",
};

const char *const ipoib_peer_state_names[] = {
	[IPOIB_PEER_RESOLVING]	= "resolving",
	[IPOIB_PEER_IDLE]	= "idle",
	[IPOIB_PEER_CONNECTING]	= "connecting",
	[IPOIB_PEER_CONNECTED]	= "connected",
	[IPOIB_PEER_FALLBACK]	= "fallback",
	[IPOIB_PEER_RETRYING]	= "retrying",
	[IPOIB_PEER_DEAD]	= "dead",
};

const char *const ipoib_conn_state_names[] = {
	[IPOIB_CONN_OPENING]		= "opening",
	[IPOIB_CONN_REQUESTED]		= "requested",
	[IPOIB_CONN_ADMITTING]		= "admitting",
	[IPOIB_CONN_REPLIED]		= "replied",
	[IPOIB_CONN_ESTABLISHED]	= "established",
	[IPOIB_CONN_CLOSING]		= "closing",
};

const char *const ipoib_group_state_names[] = {
	[IPOIB_GROUP_WAITING]	= "waiting",
	[IPOIB_GROUP_JOINING]	= "joining",
	[IPOIB_GROUP_JOINED]	= "joined",
};

const char *const ipoib_path_state_names[] = {
	[IPOIB_PATH_SETTLED]	= "settled",
	[IPOIB_PATH_WANTED]	= "wanted",
	[IPOIB_PATH_ASKING]	= "asking",
	[IPOIB_PATH_ANSWERED]	= "answered",
};
