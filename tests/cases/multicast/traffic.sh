#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Multicast reaches the members only, by UD; a sender need not be one.
#
# srq: 1
# cpus: 1
. tests/lib/common.sh

# to_members GROUP [OPTION]...
to_members() {
	udpcheck -c a/ib0 -s b/ib0 -s c/ib0 -l 1400 "${@:2}" "$1"
}

network connected a b c outsider

step "broadcast"
eventually to_members 255.255.255.255 -n 1 -w 500
to_members 255.255.255.255 -n 32

# By now the groups that every interface joins have settled.
reach a "${ip6[b]}"
reach b "${ip6[a]}"
reach b "${ip6[c]}"
sender_groups=$(counter a mcast_attachments)

for group in 239.1.2.3 ff05::1:2:3; do
	step "group $group"
	groups=$(counter b mcast_attachments)
	on b ip address add $group dev ib0 autojoin
	on c ip address add $group dev ib0 autojoin
	eventually to_members $group -n 1 -w 500
	joined=$(counter b mcast_attachments)
	expect "the number of b's groups" "$joined" -gt "$groups"

	overheard=$(counter outsider ud_rx_bytes)
	carried b ud_rx $((32 * 1400)) to_members $group -n 32
	expect_counter outsider ud_rx_bytes -lt $((overheard + 8 * 1400))
	expect_counter a mcast_attachments -eq "$sender_groups"

	on b ip address flush dev ib0 to $group
	eventually counter_is b mcast_attachments -lt "$joined"
done
