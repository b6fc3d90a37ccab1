#include "record/stats.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "format/json_writer.h"

#define MAX_FAILING_FILES 1024
#define LOGGED_FAILURES	  10

struct file_failure {
	string_id path;
	u32 end;
	u64 samples;
};

struct cause {
	const char *key, *text;
};

static const struct cause causes[WALK_ENDS] = {
	[WALK_TRUNCATED] = { "depth_limit", "the stack is deeper than --max-depth" },
	[WALK_NO_RULE] = { "no_unwind_info", "no unwind information, and no frame pointer" },
	[WALK_UNREADABLE] = { "stack_unreadable", "the stack was paged out, or too large to copy" },
	[WALK_BAD_RULE] = { "bad_return_address", "the unwind information leads to no caller" },
	[WALK_NEEDS_TABLE] = { "table_too_late", "too many samples were waiting for its table" },
	[WALK_NEEDS_MAPPING] = { "mapping_unknown", "what was mapped at the time is not certain" },
	[WALK_STALLED] = { "target_stalled", "the memory of the process did not answer" },
	[WALK_NO_FILE] = { "file_missing", "the file was gone, changed or out of reach" },
};

static const struct cause script_losses[SCRIPT_MARKS] = {
	[LOST_UNKNOWN_VERSION] = { "unknown_version", "that version of the runtime is not read" },
	[LOST_TOO_LATE] = { "runtime_too_late", "the runtime had only just been met" },
	[LOST_NO_THREAD] = { "thread_not_found", "the runtime did not list the thread" },
	[LOST_UNREADABLE] = { "state_unreadable", "the runtime's state was paged out, or damaged" },
	[LOST_GARBAGE] = { "state_corrupt", "the runtime's state made no sense" },
	[LOST_TOO_DEEP] = { "depth_limit", "the stack is deeper than --max-depth" },
	[LOST_NAME_UNREADABLE] = { "name_unreadable", "a function's name was paged out" },
	[LOST_NAME_NOT_SENT] = { "name_not_sent", "a buffer had no room for a function's name" },
};

const char *run_stats_script_loss(enum script_mark loss)
{
	return script_losses[loss].text;
}

const char *run_stats_cause(u32 end)
{
	return causes[end].key;
}

void run_stats_init(struct run_stats *stats)
{
	*stats = (struct run_stats){ .failures = TABLE_OF(struct file_failure, samples) };
	interner_init(&stats->paths);
}

void run_stats_deinit(struct run_stats *stats)
{
	table_deinit(&stats->failures);
	interner_deinit(&stats->paths);
}

void run_stats_add_tally(struct run_stats *stats, const struct tally *tally)
{
	const struct profile *profile = tally->profile;

	stats->whole_stacks += tally->whole_stacks;
	stats->whole_census_stacks += tally->whole_census_stacks;
	stats->recovered_stacks += tally->recovered_stacks;
	stats->lost_as_orphans += tally->orphans;
	stats->script_stacks += tally->scripts.samples;
	for (int loss = FIRST_SCRIPT_LOSS; loss < SCRIPT_MARKS; loss++)
		stats->script_frames_lost[loss] += tally->scripts.lost[loss];
	table_for_each(struct walk_failure, failure, &tally->failures) {
		string_id path = profile_module(profile, failure->module)->path;
		struct file_failure key = { .end = failure->end }, *sum;

		stats->failures_by_end[failure->end] += failure->samples;
		if (stats->failures.len >= MAX_FAILING_FILES)
			continue;
		key.path =
			intern(&stats->paths, path ? profile_string(profile, path) : UNKNOWN_NAME);
		sum = table_insert(&stats->failures, &key, NULL);
		sum->samples += failure->samples;
	}
}

static int most_samples_first(const void *a, const void *b)
{
	return COMPARE(((const struct file_failure *)b)->samples,
		       ((const struct file_failure *)a)->samples);
}

static struct file_failure *sorted_failures(const struct run_stats *stats)
{
	const struct table *table = &stats->failures;
	struct file_failure *sorted = must_memdup(table->entries, table->len * sizeof(*sorted));

	qsort(sorted, table->len, sizeof(*sorted), most_samples_first);
	return sorted;
}

static void write_failures(const struct run_stats *stats, struct json_writer *json)
{
	AUTO_FREE struct file_failure *failures = sorted_failures(stats);

	json_begin_object(json, "incomplete_by_cause");
	for (size_t end = 0; end < ARRAY_SIZE(causes); end++)
		if (causes[end].key)
			json_uint(json, causes[end].key, stats->failures_by_end[end]);
	json_end_object(json);
	json_begin_array(json, "incomplete_by_file");
	for (u32 i = 0; i < stats->failures.len; i++) {
		json_begin_object(json, NULL);
		json_string(json, "file", interned(&stats->paths, failures[i].path));
		json_string(json, "cause", causes[failures[i].end].key);
		json_uint(json, "samples", failures[i].samples);
		json_end_object(json);
	}
	json_end_array(json);
}

void run_stats_write_json(const struct run_stats *stats, FILE *out)
{
	struct json_writer json = { .out = out };

	json_begin_object(&json, NULL);
	json_string(&json, "engine", stats->engine);
	json_uint(&json, "samples", stats->samples);
	json_uint(&json, "samples_sent", stats->samples_sent);
	json_uint(&json, "lost", run_stats_lost(stats));
	json_begin_object(&json, "lost_by_cause");
	for (int cause = 0; cause < DROP_CAUSES; cause++)
		json_uint(&json, drop_name(cause), stats->lost_in_kernel.by_cause[cause]);
	json_uint(&json, "unknown_id", stats->lost_as_orphans);
	json_end_object(&json);
	json_uint(&json, "lost_records", stats->lost_records);
	json_uint(&json, "events_lost", stats->events_lost);
	json_uint(&json, "user_stacks", stats->user_stacks);
	json_uint(&json, "whole_stacks", stats->whole_stacks);
	json_uint(&json, "recovered_stacks", stats->recovered_stacks);
	json_uint(&json, "unwound_in_kernel", stats->unwound_in_kernel);
	json_uint(&json, "unwound_in_user", stats->unwound_in_user);
	json_uint(&json, "whole_census_stacks", stats->whole_census_stacks);
	write_failures(stats, &json);
	json_uint(&json, "script_stacks", stats->script_stacks);
	json_begin_object(&json, "script_frames_lost_by_cause");
	for (int loss = FIRST_SCRIPT_LOSS; loss < SCRIPT_MARKS; loss++)
		json_uint(&json, script_losses[loss].key, stats->script_frames_lost[loss]);
	json_end_object(&json);
	json_uint(&json, "buffer_bytes", stats->buffer_bytes);
	json_uint(&json, "bpf_map_bytes", stats->bpf_map_bytes);
	json_uint(&json, "verifier_steps", stats->verifier_steps);
	json_uint(&json, "files_parsed", stats->files_parsed);
	json_uint(&json, "units_parsed", stats->units_parsed);
	json_uint(&json, "cache_hits", stats->cache_hits);
	json_uint(&json, "pinned_files", stats->pinned_files);
	json_uint(&json, "tracked_processes", stats->tracked_processes);
	json_uint(&json, "tracked_threads", stats->tracked_threads);
	json_uint(&json, "own_cpu_us", stats->own_cpu_ns / NS_PER_US);
	json_uint(&json, "peak_rss_bytes", stats->peak_rss_bytes);
	json_end_object(&json);
}

void run_stats_log(const struct run_stats *stats)
{
	AUTO_FREE struct file_failure *failures = sorted_failures(stats);

	log_verbose("%" PRIu64 " samples, %" PRIu64 " lost; %" PRIu64 " of %" PRIu64
		    " user stacks whole; %" PRIu64 " unwound in the kernel",
		    stats->samples, run_stats_lost(stats), stats->whole_stacks, stats->user_stacks,
		    stats->unwound_in_kernel);
	if (stats->recovered_stacks)
		log_verbose("in %" PRIu64 " stacks the callers of generated code were recovered",
			    stats->recovered_stacks);
	if (stats->whole_census_stacks)
		log_verbose("%" PRIu64
			    " more whole stacks are of threads that were waiting already",
			    stats->whole_census_stacks);
	for (u32 i = 0; i < MIN(stats->failures.len, LOGGED_FAILURES); i++)
		log_verbose("%" PRIu64 " walks ended in %s: %s", failures[i].samples,
			    interned(&stats->paths, failures[i].path),
			    causes[failures[i].end].text);
	for (int loss = FIRST_SCRIPT_LOSS; loss < SCRIPT_MARKS; loss++)
		if (stats->script_frames_lost[loss])
			log_verbose("script frames were lost %" PRIu64 " times: %s",
				    stats->script_frames_lost[loss], script_losses[loss].text);
}
