#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# We listen on Linux's service ID and on the RFC's, and connect to either.
#
# srq: 1
# cpus: 1
. tests/lib/common.sh

# The IDs differ in their first byte, this far before a REQ's private data.
ID=-132 LINUX=10 RFC=01 UNKNOWN=02

network connected a b c d

step "a peer that knows only Linux's ID"
fault b rules corrupt match=cm_req dir=rx when=$ID:$RFC offset=$ID data=$UNKNOWN
connect a b
expect_counter b cm_rej -eq 0

step "a peer that listens only on the RFC's ID"
fault c rules corrupt match=cm_req dir=rx when=$ID:$LINUX offset=$ID data=$UNKNOWN
connect a c
expect_counter c cm_rej -ge 1

step "a peer that connects only to the RFC's ID"
fault d rules corrupt match=cm_req when=$ID:$LINUX offset=$ID data=$RFC
connect d a
expect_counter d rule_hits -ge 1
expect_counter a cm_rej -eq 0
