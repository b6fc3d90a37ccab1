/* profile cache list|clear */
#include <time.h>

#include "base/atomic_file.h"
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "format/text.h"

struct cache_input {
	struct group_input groups;
	const char *verb;
};

static error_t parse_cache(int key, char *arg, struct argp_state *state)
{
	struct cache_input *input = container_of(group_input(state), struct cache_input, groups);

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case ARGP_KEY_ARG:
		if (input->verb || (strcmp(arg, "list") != 0 && strcmp(arg, "clear") != 0))
			return arguments_result(
				state,
				error_usage("cache: '%s' is not expected; write list or clear",
					    arg));
		input->verb = arg;
		return 0;
	case ARGP_KEY_NO_ARGS:
		return arguments_result(state,
					error_usage("cache needs a verb; write list or clear"));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static void print_entry(FILE *out, struct cache *cache, const struct cache_entry *entry)
{
	AUTO_FREE char *path = cache_describe(cache, entry);
	AUTO_FREE char *shown = text_clean(path ?: "(damaged, or from another version)");
	time_t used = (time_t)(entry->used_ns / NS_PER_S);
	char date[32];

	strftime(date, sizeof(date), "%F %R", localtime(&used));
	fprintf(out, "%-40.*s  %-7s  %9.1f  %s  %s\n", (int)strcspn(entry->name, "-"), entry->name,
		strrchr(entry->name, '.') + 1, (double)entry->size / KIB, date, shown);
}

static struct error *list(struct cache *cache, const cache_entries *entries)
{
	CLEANUP(atomic_file_deinit) struct atomic_file out = { 0 };

	TRY(atomic_file_open(&out, "-"));
	if (entries->len)
		fprintf(out.stream, "%-40s  %-7s  %9s  %-16s  %s\n", "BUILD ID", "KIND", "KIB",
			"USED", "FILE");
	vec_for_each(entry, entries)
		print_entry(out.stream, cache, entry);
	return atomic_file_commit(&out);
}

static struct error *clear(struct cache *cache, const cache_entries *entries)
{
	vec_for_each(entry, entries)
		TRY(cache_remove(cache, entry));
	return NULL;
}

struct error *cache_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = { { &cache_folder_group },
						    { &general_group },
						    { 0 } };
	static const struct argp argp = {
		NULL,
		parse_cache,
		"list|clear",
		"Lists or empties the cache of unwind tables, symbols and lines. Each user has "
		"one, so use sudo here if you record with it.",
		groups,
	};
	struct symbol_settings settings = { .cache.size = UINT64_MAX };
	struct cache_input input = { { .arguments.command = "profile cache",
				       .symbols = &settings } };
	CLEANUP(cache_entries_deinit) cache_entries entries = { 0 };
	AUTO_FREE char *folder = NULL;
	struct cache *cache;
	struct error *error;
	u64 size = 0;
	bool clearing;

	TRY(arguments_parse(&input.groups.arguments, &argp, argc, argv));
	TRY(cache_open(&cache, &settings.cache, false));
	cache_list(cache, &entries);
	clearing = !strcmp(input.verb, "clear");
	error = clearing ? clear(cache, &entries) : list(cache, &entries);
	cache_close(cache);

	vec_for_each(entry, &entries)
		size += entry->size;
	folder = cache_folder(&settings.cache);
	if (!error)
		log_notice("%s%zu %s, %.1f MiB, in %s", clearing ? "removed " : "", entries.len,
			   entries.len == 1 ? "entry" : "entries", (double)size / MIB,
			   folder ?: "no folder");
	*status = STATUS_DONE;
	return error;
}
