# SPDX-License-Identifier: GPL-2.0
# Print a run as Markdown tables, after figures.awk. Fails if a target is missed.

function verdict(met) {
	if (met)
		met_count++
	else
		missed_count++
	return met ? "met" : "MISSED"
}

function judge(row,    ours, part, ratio) {
	if (target[row] == "-" || !has(row, "ours"))
		return "-"
	ours = figure[row, "ours"]
	if (target[row] ~ /x$/) {
		if (!has(row, "debian"))
			return "-"
		return "gain >= " target[row] ": " verdict(figure[row, "debian"] >= ours * target[row])
	}
	if (split(target[row], part, "*") == 1)
		return "<= " target[row] ": " verdict(ours + 0 <= target[row] + 0)
	if (!has(part[2], "ours"))
		return "-"
	ratio = ours / figure[part[2], "ours"]
	return sprintf("%.2f of %s, <= %s: %s", ratio, part[2], part[1], verdict(ratio <= part[1] + 0))
}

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
