# SPDX-License-Identifier: GPL-2.0
# Reads probe.c, and then the compiler's errors for it. Prints a HAVE_ macro for
# each PROBE() without an error. Fails, and says why, if a NEED() has one.

FNR == NR {
	if (/^(PROBE|NEED)\(/) {
		needed[++count] = /^NEED/
		split($0, words, needed[count] ? "\"" : "[(,]")
		names[count] = words[2]
	}
	probe_at[FNR] = count
	next
}

/error: / {
	split($0, place, ":")
	if (place[1] ~ /probe\.c$/ && probe_at[place[2]] && !/fatal error: /)
		failed[probe_at[place[2]]] = 1
	else
		problems = problems $0 "\n"
}

END {
	for (i = 1; i <= count; i++) {
		if (needed[i] && failed[i])
			problems = problems "ib_ipoib needs a kernel with " names[i] "\n"
		else if (!needed[i] && !failed[i])
			print "#define HAVE_" names[i] " 1"
	}
	printf "%s", problems >"/dev/stderr"
	exit problems != ""
}
