// SPDX-License-Identifier: GPL-2.0
/*
 * Show where CPU 0 spends its time while a command runs, by module and by
 * function. Under -icount, time is instructions.
 *
 * Taking a sample lets pending timers fall due, which puts a short loop in step
 * with any one clock. So samples are sparse, and come from many clocks whose
 * periods are unrelated.
 *
 * The samples come from a timer interrupt, so a stretch with interrupts off is
 * seen only where it ends. Such samples are booked to the function that asked
 * for interrupts back, and marked. A sample that falls due within another
 * timer's interrupt, such as the software HCA's engine, would be blamed on the
 * interrupted code: it is known by its delay, and set apart.
 */
#include "tool.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <linux/perf_event.h>

static const char usage[] =
	"usage: sampler [options] COMMAND...\n"
	"  -x FUNCTION  set apart all that runs within it (repeatable)\n"
	"  -u TOTAL     scale the rest so that it adds up to this\n"
	"  -g FUNCTION  also show the callers of this function\n"
	"  -s PREFIX    report only the permille within functions of this name...\n"
	"  -e PREFIX    ...but not within those of this name (repeatable)\n"
	"  -n LINES     in each table\n"
	"  -P NS        between samples, on average";

#define TIMER_EVENT	"/sys/kernel/debug/tracing/events/irq_vectors/local_timer_"
#define RING_BYTES	(64 << 20)
#define MAX_SYMBOLS	500000
#define MAX_APART	16
#define CLOCKS		16

struct symbol {
	__u64 address;
	const char *name;
	const char *module;
	bool apart;
	long self;
	long irqs_off;
	long within;
	long called;	/* for the module: self, and the kernel code it calls */
	long as_caller;
	long last_sample;
};

/* The record of a timer interrupt's entry or exit ends after the time */
struct sample {
	struct perf_event_header header;
	__u64 time;
	__u64 depth;
	__u64 chain[];
};

static struct symbol user = { .name = "(user space)", .module = "user" };
static const char *apart_names[MAX_APART], *exempt_names[MAX_APART], *callee, *prefix;
static long host_samples, apart_samples, prefix_samples;
static int symbol_count, apart_count, exempt_count;
static struct symbol *symbols;
static long total = 1000;
static int lines = 40;

static int by_address(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return (x->address > y->address) - (x->address < y->address);
}

static void read_symbols(void)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	char line[1024];

	if (!file)
		err(EXIT_SETUP, "/proc/kallsyms");
	symbols = zalloc(MAX_SYMBOLS, sizeof(*symbols));
	while (symbol_count < MAX_SYMBOLS - 1 && fgets(line, sizeof(line), file)) {
		struct symbol *symbol = &symbols[symbol_count];
		char *text = line + 19;

		if ((line[17] != 't' && line[17] != 'T') ||
		    !strncmp(text, "__pfx_", 6))
			continue;
		text = strdup(text);
		symbol->address = strtoull(line, NULL, 16);
		symbol->name = strtok(text, "\t\n");
		symbol->module = strtok(NULL, "[]\n") ?: "kernel";
		symbol_count++;
	}
	fclose(file);
	qsort(symbols, symbol_count, sizeof(*symbols), by_address);
}

static void mark_apart(const char *name)
{
	bool found = false;

	for (int i = 0; i < symbol_count; i++) {
		if (!strcmp(symbols[i].name, name)) {
			symbols[i].apart = true;
			found = true;
		}
	}
	if (!found)
		errx(EXIT_SETUP, "%s: no such function", name);
}

static struct symbol *symbol_at(__u64 address)
{
	int low = 0, high = symbol_count;

	while (high - low > 1) {
		int middle = (low + high) / 2;

		if (symbols[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	return &symbols[low];
}

static bool enables_interrupts(const struct symbol *symbol)
{
	return !strncmp(symbol->name, "_raw_spin_unlock_irq", 20);
}

/* Frames beyond these were interrupted, and are not the callers */
static bool starts_context(const struct symbol *symbol)
{
	return !strcmp(symbol->name, "handle_softirqs") ||
	       !strcmp(symbol->name, "__do_softirq");
}

static bool starts_with(const struct symbol *symbol, const char *text)
{
	return !strncmp(symbol->name, text, strlen(text));
}

/* The innermost function that has one of the prefixes decides */
static bool within_prefix(struct symbol **frames, int depth)
{
	for (int i = 0; i < depth; i++) {
		for (int j = 0; j < exempt_count; j++)
			if (starts_with(frames[i], exempt_names[j]))
				return false;
		if (starts_with(frames[i], prefix))
			return true;
	}
	return false;
}

static void book(struct symbol **frames, int depth)
{
	struct symbol *owner = NULL;

	host_samples++;
	prefix_samples += prefix && within_prefix(frames, depth);
	if (depth > 1 && enables_interrupts(frames[0])) {
		frames++;
		depth--;
		frames[0]->irqs_off++;
	}
	frames[0]->self++;
	for (int i = 0; i < depth; i++) {
		if (frames[i]->last_sample != host_samples)
			frames[i]->within++;
		frames[i]->last_sample = host_samples;
		if (!owner && strcmp(frames[i]->module, "kernel"))
			owner = frames[i];
		if (callee && i && !strcmp(frames[i - 1]->name, callee))
			frames[i]->as_caller++;
	}
	(owner ?: frames[0])->called++;
}

static void count_sample(const struct sample *sample)
{
	struct symbol *frames[PERF_MAX_STACK_DEPTH + 1] = { &user };
	int depth = 0;

	for (__u64 i = 0; i < sample->depth; i++) {
		struct symbol *symbol;

		if (sample->chain[i] >= PERF_CONTEXT_MAX)
			continue;
		/* A return address may lie just past its function */
		symbol = symbol_at(sample->chain[i] - !!depth);
		if (symbol->apart) {
			apart_samples++;
			return;
		}
		frames[depth++] = symbol;
		if (starts_context(symbol))
			break;
	}
	if (depth && strstr(frames[0]->name, "safe_halt"))
		return;
	book(frames, max(depth, 1));
}

static double scaled(long samples)
{
	return (double)samples * total / host_samples;
}

static void print_modules(void)
{
	printf("\n%9s %9s  module\n", "self", "+callees");
	for (int i = 0; i < symbol_count; i++) {
		const char *module = symbols[i].module;
		long self = 0, called = 0;
		int j = 0;

		while (strcmp(symbols[j].module, module))
			j++;
		if (j < i)
			continue;
		for (; j < symbol_count; j++) {
			if (!strcmp(symbols[j].module, module)) {
				self += symbols[j].self;
				called += symbols[j].called;
			}
		}
		printf("%9.1f %9.1f  %s\n", scaled(self), scaled(called), module);
	}
}

static long key_self(const struct symbol *symbol)
{
	return symbol->self;
}

static long key_within(const struct symbol *symbol)
{
	return symbol->within;
}

static long key_in_module(const struct symbol *symbol)
{
	return strcmp(symbol->module, "kernel") ? symbol->within : 0;
}

static long key_as_caller(const struct symbol *symbol)
{
	return symbol->as_caller;
}

static int by_key(const void *a, const void *b, void *argument)
{
	long (*key)(const struct symbol *symbol) = argument;

	return key(b) - key(a);
}

static void print_functions(const char *title,
			    long (*key)(const struct symbol *symbol))
{
	qsort_r(symbols, symbol_count, sizeof(*symbols), by_key, key);
	printf("\n%9s %9s %9s %9s  %s\n", "", "self", "irqs off", "within", title);
	for (int i = 0; i < min(lines, symbol_count) && key(&symbols[i]); i++) {
		const struct symbol *symbol = &symbols[i];

		printf("%8.1f%% %9.1f %9.1f %9.1f  %s [%s]\n",
		       100.0 * key(symbol) / host_samples, scaled(symbol->self),
		       scaled(symbol->irqs_off), scaled(symbol->within),
		       symbol->name, symbol->module);
	}
}

static void print_report(void)
{
	int kept = 0;

	symbols[symbol_count++] = user;
	for (int i = 0; i < symbol_count; i++)
		if (symbols[i].within)
			symbols[kept++] = symbols[i];
	symbol_count = kept;

	printf("%ld samples, scaled to %ld; %ld more set apart\n", host_samples,
	       total, apart_samples);
	print_modules();
	print_functions("functions, by their own cost", key_self);
	print_functions("functions, with their callees", key_within);
	print_functions("functions in modules", key_in_module);
	if (callee)
		print_functions("callers", key_as_caller);
}

static void run_command(char **argv)
{
	int status;

	if (!must(fork(), "fork")) {
		execvp(argv[0], argv);
		err(EXIT_SETUP, "%s", argv[0]);
	}
	must(wait(&status), "wait");
	if (status)
		errx(EXIT_LOST, "%s failed", argv[0]);
}

static int open_event(int type, long config, long period, long fields)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_TIME | fields,
		.exclude_callchain_user = 1,
	};

	return must(syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0), "perf");
}

static int open_tracepoint(const char *path)
{
	int fd = must(open(path, O_RDONLY), path);
	char id[16] = {};

	must(read(fd, id, sizeof(id) - 1), path);
	return open_event(PERF_TYPE_TRACEPOINT, atoi(id), 1, 0);
}

static void count_samples(const struct perf_event_mmap_page *ring)
{
	long left = 0, entered = 0, least_delay = INT_MAX;
	const struct sample *sample;

	for (__u64 at = 0; at < ring->data_head; at += sample->header.size) {
		sample = (void *)ring + ring->data_offset + at;
		if (sample->header.type != PERF_RECORD_SAMPLE)
			continue;
		if (sample->header.size < sizeof(*sample)) {
			/* At a sample, the last two were an exit and an entry */
			left = entered;
			entered = sample->time;
		} else if (entered) {
			long delay = sample->time - entered;

			least_delay = min(least_delay, delay);
			if (delay > 2 * least_delay || entered - left < least_delay)
				apart_samples++;
			else
				count_sample(sample);
		}
	}
}

/* The ring is read only afterwards, so that reading is not in the profile */
static void profile(char **argv, long period)
{
	struct perf_event_mmap_page *ring;
	int entries, exits;

	entries = open_tracepoint(TIMER_EVENT "entry/id");
	exits = open_tracepoint(TIMER_EVENT "exit/id");
	ring = mmap(NULL, getpagesize() + RING_BYTES, PROT_READ | PROT_WRITE,
		    MAP_SHARED, entries, 0);
	if (ring == MAP_FAILED)
		err(EXIT_SETUP, "mmap");
	must(ioctl(exits, PERF_EVENT_IOC_SET_OUTPUT, entries), "perf");
	for (int i = 0; i < CLOCKS; i++) {
		long own_period = CLOCKS * (period * 3 / 4) +
				  random() % (CLOCKS * period / 2);
		int clock = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK,
				       own_period, PERF_SAMPLE_CALLCHAIN);

		must(ioctl(clock, PERF_EVENT_IOC_SET_OUTPUT, entries), "perf");
	}
	run_command(argv);
	must(prctl(PR_TASK_PERF_EVENTS_DISABLE), "perf");

	read_symbols();
	for (int i = 0; i < apart_count; i++)
		mark_apart(apart_names[i]);
	count_samples(ring);
}

int main(int argc, char **argv)
{
	long period = 150000;
	int option;

	while ((option = getopt(argc, argv, "+x:u:g:s:e:n:P:")) > 0) {
		switch (option) {
		case 'x':
			if (apart_count == MAX_APART)
				errx(EXIT_SETUP, "too many functions");
			apart_names[apart_count++] = optarg;
			break;
		case 'u':
			total = parse_number(optarg, 1, LONG_MAX);
			break;
		case 'g':
			callee = optarg;
			break;
		case 's':
			prefix = optarg;
			break;
		case 'e':
			if (exempt_count == MAX_APART)
				errx(EXIT_SETUP, "too many functions");
			exempt_names[exempt_count++] = optarg;
			break;
		case 'n':
			lines = parse_number(optarg, 1, INT_MAX);
			break;
		case 'P':
			period = parse_number(optarg, 10000, LONG_MAX);
			break;
		default:
			errx(EXIT_SETUP, "%s", usage);
		}
	}
	if (optind == argc)
		errx(EXIT_SETUP, "%s", usage);

	profile(argv + optind, period);
	if (!host_samples)
		errx(EXIT_LOST, "no samples");
	if (prefix)
		report("permille", 1000 * prefix_samples / host_samples);
	else
		print_report();
	return 0;
}
