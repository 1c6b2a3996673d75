#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A packet may have more fragments than a send has SGEs. Kernels that are built for
# BIG TCP allow that, and of the lab's kernels only the debug one does.
#
# kernels: debug
# profiles: mellanox
# srq: 1
. tests/lib/common.sh

export AUTO_CONNECT=0

# Each splice adds a fragment to the datagram, and taking the cork out sends it.
send_fragments() {
	on a python3 - "${ip4[b]}" <<-EOF
		import os, socket, sys, tempfile
		UDP_CORK, SIZE = 1, 40
		data = os.urandom($1 * 2 * SIZE)
		file = tempfile.TemporaryFile(dir="/run")
		file.write(data)
		file.flush()
		sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
		sender.connect((sys.argv[1], 9))
		for count in range(15, $1 + 1):
		    sender.setsockopt(socket.IPPROTO_UDP, UDP_CORK, 1)
		    for i in range(count):
		        os.sendfile(sender.fileno(), file.fileno(), 2 * i * SIZE, SIZE)
		    sender.setsockopt(socket.IPPROTO_UDP, UDP_CORK, 0)
	EOF
}

most=19

network datagram a b
spawn b python3 -c "import socket, time
s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
s.bind(('', 9))
open('/run/lab/listening', 'w')
while True: s.recv(9000)"
eventually test -e /run/lab/listening

for mode in datagram connected; do
	step $mode
	set_mode a $mode
	reach a "${ip4[b]}"
	before=$(stack_counter b UdpInDatagrams)
	send_fragments $most
	eventually reading_is stack_counter b UdpInDatagrams -eq $((before + most - 14))
done
expect "the number of bad checksums" "$(stack_counter b UdpInCsumErrors)" -eq 0
expect_statistic a tx_dropped -eq 0
