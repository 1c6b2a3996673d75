// SPDX-License-Identifier: GPL-2.0
#include <rdma/ib_verbs.h>

#define PROBE(name, expression) int probe_##name = (expression)

PROBE(STAND_IN_VERBS, STAND_IN_VERBS);
