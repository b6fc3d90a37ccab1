/*
 * name_addresses FILE CACHE_FOLDER < ADDRESSES
 *
 * Names link-time addresses, given in hex, as a recording does: through the cache and a worker.
 * Prints a line for each frame, outermost first: INLINED, LINKAGE_NAME, FILE and LINE, with tabs
 * between them. The last line is JSON, and tells what the naming cost, the worker included.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "../../unit/pinned_binary.h"
#include "base/clock.h"
#include "base/usage.h"
#include "symbol/file_symbols.h"
#include "worker/serve.h"

static void read_offsets(const struct symbol_index *index, u64_vec *offsets)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		u64 address = strtoull(line, NULL, 16), offset;

		if (!address_to_offset(index->segments.items, index->segments.len, address,
				       &offset))
			errx(STATUS_FAILED, "no code at %#" PRIx64, address);
		vec_push(offsets, offset);
	}
}

static void print_cost(const struct fetcher *fetcher, u64 cpu_ns)
{
	printf("{\"cpu_ns\": %" PRIu64 ", \"peak_rss_bytes\": %" PRIu64
	       ", \"files_parsed\": %llu, \"units_parsed\": %llu, \"cache_hits\": %llu}\n",
	       cpu_ns + fetcher->worker.cpu_ns, peak_rss() + fetcher->worker.peak_rss,
	       fetcher->totals->files_parsed, fetcher->totals->units_parsed,
	       fetcher->totals->cache_hits);
}

static void name_addresses(struct fetcher *fetcher, const struct debug_search *search, char *path)
{
	struct file_symbols symbols;
	struct binaries binaries;
	struct code_pool pool;
	struct names names = { 0 };
	u64_vec offsets = { 0 };
	struct timespec cpu;

	code_pool_init(&pool);
	binaries_init(&binaries, &pool);
	file_symbols_init(&symbols, fetcher, search, pin_binary(&binaries, path));
	read_offsets(&symbols.index, &offsets);
	file_symbols_name(&symbols, &offsets, &names);
	file_symbols_deinit(&symbols);
	worker_stop(&fetcher->worker);

	vec_for_each(frame, &names.frames)
		printf("%d\t%s\t%s\t%u\n", frame->inlined, frame->linkage_name ?: "",
		       frame->file ?: "", frame->line);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
	print_cost(fetcher, timespec_ns(cpu));
	names_deinit(&names);
	vec_deinit(&offsets);
	binaries_deinit(&binaries);
	code_pool_deinit(&pool);
}

int main(int argc, char **argv)
{
	struct symbol_settings settings = { 0 };
	struct fetcher_totals totals = { 0 };
	struct fetcher fetcher = { .totals = &totals };
	struct error *error;

	if (argc == 1 && !strcmp(argv[0], WORKER_NAME))
		return worker_main();
	if (argc != 3)
		errx(STATUS_USAGE, "usage: name_addresses FILE CACHE_FOLDER < ADDRESSES");
	settings.cache.folder = argv[2];
	error = cache_open(&fetcher.cache, &settings.cache, true);
	if (error)
		errx(STATUS_FAILED, "%s", error->message);
	name_addresses(&fetcher, &(struct debug_search){ &settings }, argv[1]);
	cache_close(fetcher.cache);
	return STATUS_DONE;
}
