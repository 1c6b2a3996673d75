/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel has this function too, with another type and so another version. */
#define STAND_IN_VERBS 1

const char *ib_wc_status_msg(long status);
