/* What a pprof file says of itself. */
#include <inttypes.h>

#include "format/pprof_encoder.h"

static void put_comment(struct encoder *encoder, char *comment)
{
	wire_put_number(encoder->out, PPROF_COMMENT, add_text(encoder, comment));
	free(comment);
}

static void put_extent(struct encoder *encoder)
{
	const struct run_info *info = &encoder->profile->info;
	struct runs runs = info->runs;

	if (info->extent != EXTENT_UNKNOWN)
		put_comment(encoder, must_asprintf(EXTENT_COMMENT "%s", extent_name(info->extent)));
	/* The kernel's account is of all the samples. */
	if (encoder->part->sample_count != encoder->profile->samples.len)
		runs.cpu_ns = runs.deviation_ns = 0;
	if (!runs.count)
		return;
	put_comment(encoder, must_asprintf(RUNS_COMMENT "%u" RUNS_STATUS "%u" RUNS_CPU
							"%" PRIu64 RUNS_DEVIATION
							"%" PRIu64 RUNS_START "%" PRIu64,
					   runs.count, runs.status, runs.cpu_ns, runs.deviation_ns,
					   info->start_ns));
}

static void put_interpreters(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;

	table_for_each(const struct mapping_entry, entry, &encoder->mappings) {
		const struct module *module = profile_module(profile, entry->module);

		if (module->language && !is_script_module(module))
			put_comment(encoder, must_asprintf(INTERPRETER_COMMENT "%s: %s",
							   language_facts(module->language)->name,
							   profile_string(profile, module->path)));
	}
}

void pprof_put_info(struct encoder *encoder)
{
	const struct run_info *info = &encoder->profile->info;
	const struct pprof_column *column = encoder->part->column;

	wire_put_number(encoder->out, PPROF_TIME, column ? column->start_ns : info->start_ns);
	wire_put_number(encoder->out, PPROF_DURATION, info->duration_ns);
	if (column)
		return;
	put_comment(encoder, must_asprintf(FORMAT_COMMENT "%d", encoder->waker_markers.len
									? FORMAT_VERSION
									: VERSION_WITHOUT_WAKERS));
	if (info->timeline.step_ns)
		put_comment(encoder,
			    must_asprintf(TIMELINE_COMMENT "%" PRIu64 TIMELINE_START
							   "%" PRIu64 TIMELINE_END "%" PRIu64,
					  info->timeline.step_ns, info->timeline.start_ns,
					  info->timeline.end_ns));
	if (info->cpus)
		put_comment(encoder, must_asprintf(CPUS_COMMENT "%u", info->cpus));
	put_extent(encoder);
	put_interpreters(encoder);
	for (size_t i = 0; i < ARRAY_SIZE(info_comments); i++) {
		string_id text = *string_member(info, &info_comments[i]);

		if (text)
			put_comment(encoder, must_asprintf("%s%s", info_comments[i].name,
							   profile_string(encoder->profile, text)));
	}
}
