/* What a pprof file says of itself, and in ours the comments. */
#include "base/prefix.h"
#include "parse/pprof_reader.h"

static void read_extent(struct pprof_reader *reader, const char *name)
{
	enum extent extent = 0;

	while (extent < EXTENT_UNKNOWN && strcmp(name, extent_name(extent)) != 0)
		extent++;
	reader->info.extent =
		reader->has_extent ? extent_of_both(reader->info.extent, extent) : extent;
	reader->has_extent = true;
}

static u64 number_after(struct cursor *text, const char *words)
{
	text->failed |= !cursor_accept(text, words);
	return cursor_number(text, 10);
}

static void read_runs(struct pprof_reader *reader, struct cursor text)
{
	struct runs runs = { .count = cursor_number(&text, 10) };

	runs.status = number_after(&text, RUNS_STATUS);
	runs.cpu_ns = number_after(&text, RUNS_CPU);
	runs.deviation_ns = number_after(&text, RUNS_DEVIATION);
	reader->damaged |= text.failed;
	runs_add(&reader->info.runs, &runs);
}

/* Go's pprof keeps the comment of each file that it merges. */
static void read_timeline(struct pprof_reader *reader, struct cursor text)
{
	struct timeline *all = &reader->info.timeline;
	u64 step = cursor_number(&text, 10), start = number_after(&text, TIMELINE_START);
	u64 end = number_after(&text, TIMELINE_END);

	if (text.failed || !step || step > INT64_MAX || start >= end || end > INT64_MAX)
		reader->damaged = true;
	else
		*all = (struct timeline){ all->step_ns ? MIN(all->start_ns, start) : start,
					  MAX(all->end_ns, end), MAX(all->step_ns, step) };
}

static void read_interpreter(struct pprof_reader *reader, struct cursor text)
{
	for (enum language language = LANGUAGE_NONE + 1; language < LANGUAGES; language++) {
		struct cursor rest = text;
		struct known_interpreter known = { 0, language };

		if (!cursor_accept(&rest, language_facts(language)->name) ||
		    !cursor_accept(&rest, ": "))
			continue;
		known.path = intern_cursor(reader->profile, rest);
		*(struct known_interpreter *)table_insert(&reader->interpreters, &known, NULL) =
			known;
	}
}

static struct error *read_comment(struct pprof_reader *reader, u64 index)
{
	const char *text = text_of(reader, string_at(reader, index));
	struct cursor comment = cursor_over(text, strlen(text));

	if (cursor_accept(&comment, FORMAT_COMMENT)) {
		reader->is_ours = true;
		if (cursor_number(&comment, 10) > FORMAT_VERSION)
			return error_new("a later release of profile wrote it; upgrade this one");
	} else if (cursor_accept(&comment, CPUS_COMMENT)) {
		reader->info.cpus = cursor_number(&comment, 10);
	} else if (reader->is_ours && cursor_accept(&comment, EXTENT_COMMENT)) {
		read_extent(reader, text + strlen(EXTENT_COMMENT));
	} else if (reader->is_ours && cursor_accept(&comment, RUNS_COMMENT)) {
		read_runs(reader, comment);
	} else if (reader->is_ours && cursor_accept(&comment, TIMELINE_COMMENT)) {
		read_timeline(reader, comment);
	} else if (reader->is_ours && cursor_accept(&comment, INTERPRETER_COMMENT)) {
		read_interpreter(reader, comment);
	}
	for (size_t i = 0; reader->is_ours && i < ARRAY_SIZE(info_comments); i++)
		if (starts_with(text, info_comments[i].name))
			*string_member(&reader->info, &info_comments[i]) = profile_intern(
				reader->profile, text + strlen(info_comments[i].name));
	return NULL;
}

/* The last one that is not negative, or 0. */
static u64 read_number(const struct pprof_reader *reader, enum pprof_field number)
{
	struct cursor stretch = reader->stretches[number];
	struct wire_field field;
	u64 value = 0;

	while (next_field(&stretch, number, &field))
		if (field.value <= INT64_MAX)
			value = field.value;
	return value;
}

struct error *read_pprof_header(struct pprof_reader *reader)
{
	struct cursor comments = reader->stretches[PPROF_COMMENT];
	struct wire_field field;

	reader->info.extent = EXTENT_UNKNOWN;
	reader->info.start_ns = read_number(reader, PPROF_TIME);
	reader->info.duration_ns = read_number(reader, PPROF_DURATION);
	reader->period_type.period_ns = read_number(reader, PPROF_PERIOD);
	reader->default_type = string_at(reader, read_number(reader, PPROF_DEFAULT_SAMPLE_TYPE));
	while (next_field(&comments, PPROF_COMMENT, &field)) {
		if (field.type == WIRE_VARINT)
			TRY(read_comment(reader, field.value));
		while (cursor_left(&field.bytes)) /* packed */
			TRY(read_comment(reader, cursor_uleb(&field.bytes)));
	}
	return NULL;
}
