# SPDX-License-Identifier: GPL-2.0
# Print a run for the terminal, after figures.awk. Fails if a target is missed.

function line(work, row, ours, debian, veth, our_gain, veth_gain, result) {
	printf "| %-39s | %-17s | %6s | %6s | %6s | %6s | %6s | %-29s |\n",
		work, row, ours, debian, veth, our_gain, veth_gain, result
}

function rule(width,    text) {
	text = sprintf("%" width "s", "")
	gsub(/ /, "-", text)
	return text
}

function start_table(name) {
	print ""
	line(name, "Row", "Ours", "Debian", "veth", "Gain", "Floor", "Target")
	line(rule(39), rule(17), "-----:", "-----:", "-----:", "-----:", "-----:", rule(29))
}

END {
	for (i = 1; i <= row_count; i++) {
		row = rows[i]
		if (!(row in measured))
			continue
		if (table[row] != current)
			start_table(current = table[row])
		line(title[row], row, shown(row, "ours"), shown(row, "debian"), shown(row, "veth"),
		     gain(row, "ours"), gain(row, "veth"), judge(row))
	}
	print ""
	print "Gain is Debian's cost divided by ours, and Floor is Debian's divided by veth's. The costs are"
	print "instructions on a software HCA, not cache misses, PCIe or line rate."
	printf "Targets: %d met, %d missed.\n", met_count, missed_count
	exit missed_count > 0
}
