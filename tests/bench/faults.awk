# SPDX-License-Identifier: GPL-2.0
# Print lines of "DRIVER|WHAT|VALUE|TARGET" as a Markdown table. Fails if a target is missed.

!seen[$2]++ {
	rows[++count] = $2
}

{
	value[$1, $2] = $3
}

$1 == "ours" {
	target[$2] = $4
}

# A target that names a figure which was not measured is left out.
function judge(row,    most) {
	most = target[row]
	if (most == "debian")
		most = value["debian", row]
	else if (most !~ /^[0-9]+$/)
		most = most == row ? "" : value["ours", most]
	if (most == "")
		return ""
	if (value["ours", row] + 0 <= most + 0)
		return "at most " most ": met"
	missed = 1
	return "at most " most ": MISSED"
}

END {
	print "| Case | Ours | Debian | Target |\n|---|--:|--:|---|"
	for (i = 1; i <= count; i++)
		printf "| %s | %s | %s | %s |\n", rows[i], value["ours", rows[i]],
		       value["debian", rows[i]], judge(rows[i])
	exit missed
}
