# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of rdma-core's programs add to tests/lib/faults.sh.
. tests/lib/faults.sh

modprobe -a ib_uverbs rdma_ucm

# listens_by_tcp PID: that process has a listening socket, and is alone in its namespace.
listens_by_tcp() {
	[[ $(<"/proc/$1/net/tcp")$(<"/proc/$1/net/tcp6") == *':0000 0A '* ]]
}

listens_by_rdma_cm() {
	[[ $(nsenter -t "$1" -n rdma resource show cm_id) == *"state LISTEN"*" pid $1 "* ]]
}

# serve tcp|rdma_cm HOST COMMAND...: in the background, until it listens; sets $server.
serve() {
	spawn "${@:2}" >/run/lab/server 2>&1
	server=$!
	eventually "listens_by_$1" "$server"
}

# client HOST COMMAND...: it and the server both succeed; sets $said to its output.
client() {
	said=$(on "$1" timeout "$DEADLINE" "${@:2}" 2>&1) ||
		fail "'${*:2}' said: $said"$'\n'"and its server: $(</run/lab/server)"
	wait "$server" || fail "the server of '${*:2}' said: $(</run/lab/server)"
}
