# SPDX-License-Identifier: GPL-2.0
# Print a whole run as Markdown, after figures.awk: the tables that have one of the rows
# in tables="ROW...", and then all missed targets. With only="ROW...", print one table of those rows.

function cells(name, ours, debian, our_gain, enhanced, lead, veth) {
	return "| " name " | " ours " |" (with_debian ? " " debian " |" : "") \
	       (with_gain ? " " our_gain " |" : "") (with_enhanced ? " " enhanced " |" : "") \
	       (with_lead ? " " lead " |" : "") (with_veth ? " " veth " |" : "")
}

# A column that would be empty is left out.
function print_table(names,    list, count, row, rule, i) {
	count = split(names, list, " ")
	with_debian = with_gain = with_enhanced = with_lead = with_veth = 0
	for (i = 1; i <= count; i++) {
		with_debian += has(list[i], "debian")
		with_gain += gain(list[i], "ours", "debian") != "-"
		with_enhanced += has(list[i], "enhanced")
		with_lead += gain(list[i], "ours", "enhanced") != "-"
		with_veth += !only && has(list[i], "veth")
	}

	rule = cells("---", "--:", "--:", "--:", "--:", "--:", "--:")
	gsub(/ /, "", rule)
	printf "\n%s\n%s\n", cells("Work", "This driver", "In-tree", "Gain", "In-tree, enhanced",
				   "Gain", "veth"), rule
	for (i = 1; i <= count; i++) {
		row = list[i]
		print cells(title[row], shown(row, "ours"), shown(row, "debian"),
			    gain(row, "ours", "debian"), shown(row, "enhanced"),
			    gain(row, "ours", "enhanced"), shown(row, "veth"))
	}
	print ""
}

function print_tables(    names, wanted, i) {
	print ""
	for (i = 1; i <= row_count; i++) {
		names = names " " rows[i]
		wanted += index(" " tables " ", " " rows[i] " ")
		if (table[rows[i + 1]] == table[rows[i]])
			continue
		if (wanted) {
			print "### " table[rows[i]]
			print_table(names)
		}
		names = wanted = ""
	}
}

function print_targets(    missed, results, count, i, j) {
	for (i = 1; i <= row_count; i++) {
		count = split(judge(rows[i]), results, "; ")
		for (j = 1; j <= count; j++)
			if (sub(/: MISSED$/, "", results[j]))
				missed = missed sprintf("- Missed by `%s`: %s\n", rows[i], results[j])
	}
	printf "This run meets %d of the %d targets in `tests/bench/rows`.\n\n", met_count,
	       met_count + missed_count
	if (missed)
		print missed
}

END {
	if (only) {
		print_table(only)
	} else {
		print_tables()
		print_targets()
	}
}
