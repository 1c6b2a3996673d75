# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A REMOTE_SHELL for the scripts in tests/hardware. They inherit it, and $peer_fd.

# As ssh would, run a command line in the second guest and return its status.
control_port() {
	local line

	echo "bash -c ${1@Q} 2>&1 && echo status 0 || echo status \$?" >&"$peer_fd"
	while IFS= read -r -u "$peer_fd" line && [[ $line != 'status '* ]]; do
		echo "$line"
	done
	read -r -u "$peer_fd" _
	return "${line#status }"
}

export -f control_port
export peer_fd
