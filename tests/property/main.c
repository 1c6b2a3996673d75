// SPDX-License-Identifier: GPL-2.0
/*
 * Tries each property on seeded inputs: fresh ones, and mutations of those that
 * took a new way through the parsers. Reports in TAP.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "property.h"

#define MAX_CORPUS	4096
#define WAYS		BIT_ULL(20)

static const char usage[] = "usage: properties [-S SEED] [-n INPUTS | -t SECONDS] [NAME HEX]";

static const struct property *const suites[] = {
	wire_properties, header_properties, ring_properties, lending_properties, policy_properties,
	pacing_properties, NULL
};

static u8 corpus[MAX_CORPUS][INPUT_SIZE];
static const struct property *current;
static u8 input[INPUT_SIZE];
static u64 random_state;
static bool seen[WAYS];
static u32 way;

u32 random_below(u32 limit)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state >> 32) * limit >> 32;
}

/* The compiler calls this in each basic block of the parsers. */
void __sanitizer_cov_trace_pc(void)
{
	way = way * 31 + ((char *)__builtin_return_address(0) - (char *)random_below);
}

/* Assertions and sanitizers both end here. */
static void show_input(int signo)
{
	printf("not ok - %s ", current->name);
	for (int i = 0; i < INPUT_SIZE; i++)
		printf("%02x", input[i]);
	printf("\n");
	_exit(1);
}

static void mutate(void)
{
	static const u8 edges[] = { 0, 1, 4, 6, 8, 17, 20, 40, 0x45, 0x4f, 0x60, 0x80, 0xf0, 0xff };
	/* Most of what parsers look at comes early. */
	u32 at = random_below(1 + random_below(INPUT_SIZE));

	switch (random_below(4)) {
	case 0:
		input[at] ^= 1 << random_below(8);
		break;
	case 1:
		input[at] += random_below(9) - 4;
		break;
	case 2:
		input[at] = edges[random_below(sizeof(edges))];
		break;
	default:
		input[at] = random_below(256);
	}
}

static void next_input(u32 kept)
{
	if (kept && random_below(2)) {
		memcpy(input, corpus[random_below(kept)], INPUT_SIZE);
		mutate();
	} else {
		for (int i = 0; i < INPUT_SIZE; i++)
			input[i] = random_below(256);
		if (current->shape)
			current->shape(input);
	}
	while (random_below(2))
		mutate();
}

static void run(int number, long count, long seconds)
{
	clock_t end = clock() + seconds * CLOCKS_PER_SEC;
	long tried, accepted = 0;
	u32 kept = 0;

	memset(seen, 0, sizeof(seen));
	for (tried = 0; seconds ? tried % 1024 || clock() < end : tried < count; tried++) {
		next_input(kept);
		way = 0;
		accepted += current->check(input);
		if (!seen[way % WAYS] && kept < MAX_CORPUS)
			memcpy(corpus[kept++], input, INPUT_SIZE);
		seen[way % WAYS] = true;
	}

	/* Inputs that all fail the first check would prove little. */
	assert(accepted >= tried / 20);
	printf("ok %d - %s # %ld inputs, %ld accepted, %u ways\n", number, current->name, tried,
	       accepted, kept);
}

static void replay(int number, const char *hex)
{
	for (size_t i = 0; i < INPUT_SIZE && 2 * i < strlen(hex); i++)
		if (sscanf(hex + 2 * i, "%2hhx", &input[i]) != 1)
			errx(2, "%s: not hexadecimal", hex);
	current->check(input);
	printf("ok %d - %s\n", number, current->name);
}

int main(int argc, char **argv)
{
	long seed = 1, count = 100000, seconds = 0;
	int option, passed = 0;

	while ((option = getopt(argc, argv, "S:n:t:")) > 0) {
		if (option == 'S')
			seed = atol(optarg);
		else if (option == 'n')
			count = atol(optarg);
		else if (option == 't')
			seconds = atol(optarg);
		else
			errx(2, "%s", usage);
	}
	if (argc != optind && argc != optind + 2)
		errx(2, "%s", usage);

	setlinebuf(stdout);
	signal(SIGABRT, show_input);
	for (int i = 0; suites[i]; i++) {
		for (current = suites[i]; current->name; current++) {
			random_state = seed;
			if (argc == optind)
				run(++passed, count, current->shape ? seconds : 0);
			else if (!strcmp(argv[optind], current->name))
				replay(++passed, argv[optind + 1]);
		}
	}
	if (!passed)
		errx(2, "there is no property '%s'", argv[optind]);
	printf("1..%d\n%d passed, 0 failed\n", passed, passed);
	return 0;
}
