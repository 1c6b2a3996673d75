/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The generic netlink family of ib_ipoib. Documentation/ipoib.yaml describes it. */
#ifndef _UAPI_IPOIB_GENL_H
#define _UAPI_IPOIB_GENL_H

#define IPOIB_FAMILY_NAME	"ipoib"
#define IPOIB_FAMILY_VERSION	1
#define IPOIB_MCGRP_MONITOR	"monitor"

enum ipoib_link_state {
	IPOIB_LINK_DOWN,
	IPOIB_LINK_HCA_FAILED,
	IPOIB_LINK_NO_CABLE,
	IPOIB_LINK_NO_SM,
	IPOIB_LINK_NO_PKEY,
	IPOIB_LINK_NO_GID,
	IPOIB_LINK_JOINING,
	IPOIB_LINK_SA_SILENT,
	IPOIB_LINK_NO_GROUP,
	IPOIB_LINK_RATE_MISMATCH,
	IPOIB_LINK_MTU_MISMATCH,
	IPOIB_LINK_JOIN_REFUSED,
	IPOIB_LINK_UP,
};

enum ipoib_peer_state {
	IPOIB_PEER_RESOLVING,	/* no path yet; packets are held */
	IPOIB_PEER_IDLE,	/* UD; a packet that wants RC starts a connection */
	IPOIB_PEER_CONNECTING,	/* packets are held */
	IPOIB_PEER_CONNECTED,
	IPOIB_PEER_FALLBACK,	/* UD, until it is time to try again */
	IPOIB_PEER_RETRYING,	/* UD, while a connection is on its way */
	IPOIB_PEER_DEAD,	/* only in traces */
	IPOIB_PEER_PASSIVE,	/* only in reports: it has connected to us, and we send nothing */
};

enum ipoib_conn_state {
	IPOIB_CONN_OPENING,	/* we are about to send a REQ */
	IPOIB_CONN_REQUESTED,	/* and wait for the REP */
	IPOIB_CONN_ADMITTING,	/* a REQ came, and waits for room */
	IPOIB_CONN_REPLIED,	/* we receive, and wait for the RTU */
	IPOIB_CONN_ESTABLISHED,
	IPOIB_CONN_CLOSING,
};

enum ipoib_group_state {
	IPOIB_GROUP_WAITING,	/* for its time to join */
	IPOIB_GROUP_JOINING,
	IPOIB_GROUP_JOINED,
};

enum ipoib_path_state {
	IPOIB_PATH_SETTLED,
	IPOIB_PATH_WANTED,	/* waits for its turn to ask */
	IPOIB_PATH_ASKING,
	IPOIB_PATH_ANSWERED,	/* waits for the result to be published */
};

enum ipoib_transport {
	IPOIB_TRANSPORT_NONE,
	IPOIB_TRANSPORT_UD,
	IPOIB_TRANSPORT_RC,
};

enum ipoib_why_ud {
	IPOIB_WHY_DATAGRAM_MODE,
	IPOIB_WHY_PEER_LACKS_RC,
	IPOIB_WHY_NOT_NEEDED_YET,
	IPOIB_WHY_CONNECTION_FAILED,
};

enum ipoib_format {
	IPOIB_FORMAT_PLAIN,
	IPOIB_FORMAT_EXTENDED,
};

enum ipoib_role {
	IPOIB_ROLE_OPENER,
	IPOIB_ROLE_ACCEPTOR,
};

enum ipoib_membership {
	IPOIB_MEMBERSHIP_SEND_ONLY,
	IPOIB_MEMBERSHIP_FULL,
};

enum ipoib_receive {
	IPOIB_RECEIVE_RINGS,
	IPOIB_RECEIVE_SRQ,
};

enum {
	IPOIB_A_PAD = 1,
	IPOIB_A_IFINDEX,
	IPOIB_A_IFNAME,
	IPOIB_A_GID,
	IPOIB_A_QPN,
	IPOIB_A_LID,
	IPOIB_A_MTU,
	IPOIB_A_OPENED,
	IPOIB_A_ACCEPTED,
	IPOIB_A_ERROR,
	IPOIB_A_HCA,
	IPOIB_A_PORT,
	IPOIB_A_PKEY,
	IPOIB_A_LINK_STATE,
	IPOIB_A_MODE,
	IPOIB_A_GROUP_MTU,
	IPOIB_A_CHANNELS,
	IPOIB_A_PEERS,
	IPOIB_A_RECEIVE,
	IPOIB_A_RX_POSTED_BYTES,
	IPOIB_A_RX_POOL_BYTES,
	IPOIB_A_PEER_STATE,
	IPOIB_A_TRANSPORT,
	IPOIB_A_WHY_UD,
	IPOIB_A_FORMAT,
	IPOIB_A_IDLE_MS,
	IPOIB_A_TX_BYTES,
	IPOIB_A_RX_BYTES,
	IPOIB_A_BACKLOG_BYTES,
	IPOIB_A_ERROR_AGE_MS,
	IPOIB_A_GROUP_STATE,
	IPOIB_A_MEMBERSHIP,
	IPOIB_A_PATH_STATE,
	IPOIB_A_SL,
	IPOIB_A_RATE_MBPS,
	IPOIB_A_AGE_MS,
	IPOIB_A_CONN_STATE,
	IPOIB_A_ROLE,
	IPOIB_A_LANE,
	IPOIB_A_REASON,

	__IPOIB_A_MAX,
	IPOIB_A_MAX = __IPOIB_A_MAX - 1
};

enum {
	IPOIB_CMD_STATUS_GET = 1,
	IPOIB_CMD_PEER_GET,
	IPOIB_CMD_GROUP_GET,
	IPOIB_CMD_PATH_GET,
	IPOIB_CMD_PEER_RESET,
	IPOIB_CMD_CONN_NTF,
};

#endif
