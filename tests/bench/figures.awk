# SPDX-License-Identifier: GPL-2.0
# Read tests/bench/rows, then a run's "ROW DRIVER FIGURE" lines.

FNR == NR && /^\[/ {
	heading = substr($0, 2, length($0) - 2)
}

FNR == NR && /^[a-z]/ {
	split($0, column, /\t+/)
	rows[++row_count] = $1
	table[$1] = heading
	setup[$1] = $2
	kind[$1] = $5
	target[$1] = $6
	title[$1] = column[7]
}

FNR != NR {
	figure[$1, $2] = $3
	measured[$1] = 1
}

function has(row, driver) {
	return (row, driver) in figure
}

# A figure as text, with commas between the thousands
function shown(row, driver,    text) {
	if (!has(row, driver))
		return "-"
	text = figure[row, driver]
	while (match(text, /[0-9][0-9][0-9][0-9](,|$)/))
		text = substr(text, 1, RSTART) "," substr(text, RSTART + 1)
	return text
}

# How many times less than its rival a driver costs
function gain(row, driver, rival) {
	if (kind[row] != "cost" || !has(row, rival) || !has(row, driver))
		return "-"
	return sprintf("%.2fx", figure[row, rival] / figure[row, driver])
}

function verdict(met) {
	if (met)
		met_count++
	else
		missed_count++
	return met ? "met" : "MISSED"
}

# The row's target and whether it is met, as text. Each call counts the verdict.
function judge(row,    ours, part, ratio, rival, least) {
	if (target[row] == "-" || !has(row, "ours"))
		return "-"
	ours = figure[row, "ours"]
	if (target[row] ~ /^[0-9.]+[xe]$/) {
		rival = target[row] ~ /x$/ ? "debian" : "enhanced"
		least = substr(target[row], 1, length(target[row]) - 1)
		if (!has(row, rival))
			return "-"
		return (rival == "debian" ? "gain" : "gain on enhanced") " >= " least "x: " \
		       verdict(figure[row, rival] >= ours * least)
	}
	if (split(target[row], part, "*") == 1)
		return "<= " target[row] ": " verdict(ours + 0 <= target[row] + 0)
	if (!has(part[2], "ours"))
		return "-"
	ratio = ours / figure[part[2], "ours"]
	return sprintf("%.2f of %s, <= %s: %s", ratio, part[2], part[1], verdict(ratio <= part[1] + 0))
}
