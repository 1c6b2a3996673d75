# SPDX-License-Identifier: GPL-2.0
# Print a run after goodput.awk, and fail if a target is missed. With -v page=1, print only
# the cells that miss one, for the manual, and do not fail.

function shown(cell, driver) {
	return has(cell, driver) ? with_commas(rate[cell, driver]) " (" busy[cell, driver] "%)" : "-"
}

function ratio(cell) {
	if (!has(cell, "ours") || !has(cell, "debian") || !rate[cell, "debian"])
		return "-"
	return sprintf("%.2fx", rate[cell, "ours"] / rate[cell, "debian"])
}

# The HCA's engine shares the CPU, as silicon would not. No target is judged by this.
function ratio_without_engine(cell,    ours, debian) {
	if (busy[cell, "ours"] < BUSY || busy[cell, "debian"] < BUSY || !rate[cell, "debian"])
		return "-"
	ours = rate[cell, "ours"] / (100 - engine[cell, "ours"])
	debian = rate[cell, "debian"] / (100 - engine[cell, "debian"])
	return sprintf("%.2fx", ours / debian)
}

function described() {
	return sprintf("%s, MTU %s, %s ms%s, %s peer on %s%s",
		       !streams ? "UDP" : streams == 1 ? "TCP" : streams " TCP", mtu, delay_us / 1000,
		       interrupts == "late" ? ", late interrupts" : "", set == "auto" ? "automatic" : peer,
		       adapter == "verbs" ? adapter : "ConnectX", link ? ", link of " with_commas(link) : "")
}

function print_miss(cell, verdicts) {
	gsub(/[^;]*: met(; |$)|: MISSED/, "", verdicts)
	if (verdicts)
		printf "| %s | %s | %s | %s | %s |\n", described(), with_commas(rate[cell, "ours"]),
		       with_commas(rate[cell, "debian"]), ratio(cell), verdicts
}

END {
	format = "%-66s %13s %13s %7s %9s  %s\n"
	if (page)
		print "\n| Cell | This driver, Mb/s | In-tree | Ratio | Missed target |\n|---|--:|--:|--:|---|"
	else
		printf "\n" format, "Cell", "Ours", "Debian", "Ratio", "No engine", "Targets"
	for (i = 1; i <= cell_count; i++) {
		cell = cells[i]
		if (!(cell in measured))
			continue
		read_cell(cell)
		if (page)
			print_miss(cell, judge(cell))
		else
			printf format, cell, shown(cell, "ours"), shown(cell, "debian"), ratio(cell),
			       ratio_without_engine(cell), judge(cell)
	}
	print ""
	if (!page) {
		print "Rates are goodput in Mb/s of the guest's time, with the busy share of its CPU."
		print "\"No engine\" is the ratio without the software HCA's own time, where both drivers fill the CPU."
	}
	printf "This run meets %d of %d targets.\n\n", met_count, met_count + missed_count
	exit !page && missed_count
}
