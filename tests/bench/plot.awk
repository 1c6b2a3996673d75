# SPDX-License-Identifier: GPL-2.0
# Draw a run's connected-mode costs as SVG, after figures.awk. The rows' units
# differ, so each is drawn relative to its own dearest bar.

function text(x, y, attributes, words) {
	printf "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y, attributes, words
}

function box(x, y, width, height, fill) {
	printf "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>\n",
		x, y, width, height, fill
}

function draw_row(row, y,    dearest, driver, label, width, i) {
	for (i = 1; i <= 3; i++)
		if (has(row, drivers[i]) && figure[row, drivers[i]] + 0 > dearest)
			dearest = figure[row, drivers[i]] + 0
	text(LEFT - 12, y + 1.5 * BAR + 3, " text-anchor=\"end\"", title[row])
	for (i = 1; i <= 3; i++) {
		driver = drivers[i]
		if (!has(row, driver))
			continue
		width = SPAN * figure[row, driver] / dearest
		label = shown(row, driver)
		if (driver == "ours")
			label = label " (" gain(row, driver, "debian") " less)"
		box(LEFT, y + (i - 1) * BAR, width, BAR - 2, colours[i])
		text(LEFT + width + 6, y + i * BAR - 5, driver == "ours" ? BOLD : "", label)
	}
}

END {
	LEFT = 240; SPAN = 420; BAR = 18; STEP = 70; TOP = 72; WIDTH = 800
	BOLD = " font-weight=\"bold\""
	split("debian ours veth", drivers)
	split("#d98a3d #2166ac #b4b4b4", colours)
	split("Debian's driver,This driver,veth (no driver)", names, ",")

	for (i = 1; i <= row_count; i++)
		if (setup[rows[i]] == "connected" && kind[rows[i]] == "cost" && rows[i] in measured)
			drawn[++drawn_count] = rows[i]
	height = TOP + drawn_count * STEP + 24

	printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", WIDTH, height
	print " font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\">"
	box(0, 0, WIDTH, height, "#fff")
	text(16, 26, BOLD " font-size=\"15\"", "Host instructions in connected mode; shorter is better")
	for (i = 1; i <= 3; i++) {
		box(LEFT + (i - 1) * 140, 43, 12, 12, colours[i])
		text(LEFT + (i - 1) * 140 + 18, 54, "", names[i])
	}
	for (i = 1; i <= drawn_count; i++)
		draw_row(drawn[i], TOP + (i - 1) * STEP)
	text(16, height - 12, " fill=\"#666\"",
	     "Both ends, in QEMU on a software HCA. Cache misses, PCIe and line rate are not counted.")
	print "</svg>"
}
