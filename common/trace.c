// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints, and names the states as ipoibctl does. */

#define CREATE_TRACE_POINTS
#include "common/trace.h"
#include "uapi/ipoib_names.h"

const char *const ipoib_link_state_names[] = { IPOIB_LINK_STATE_NAMES };
const char *const ipoib_peer_state_names[] = { IPOIB_PEER_STATE_NAMES };
const char *const ipoib_conn_state_names[] = { IPOIB_CONN_STATE_NAMES };
const char *const ipoib_group_state_names[] = { IPOIB_GROUP_STATE_NAMES };
const char *const ipoib_path_state_names[] = { IPOIB_PATH_STATE_NAMES };
