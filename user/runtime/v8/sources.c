#include "runtime/v8/sources.h"

#include "base/io.h"

#define LARGEST_SOURCE (64 * MIB)
#define PIECE_SIZE     (256 * KIB)
#define MOST_LINES     (512 * KIB)
/* A tally has two of functions, and the one before it may not be finished. */
#define GENERATIONS 3

struct source {
	u64 script;
	u32_vec starts; /* of its lines; none until it has been read */
	u32 generation; /* in which it was last met */
};

struct source_reading {
	struct job job;
	struct script_sources *sources;
	struct source_place place;
	u8 character_size;
	u32 last; /* character */
	u32_vec starts;
};

void script_sources_init(struct script_sources *sources, struct inspector *inspector)
{
	*sources = (struct script_sources){ inspector, TABLE_OF(struct source, starts) };
}

void script_sources_deinit(struct script_sources *sources)
{
	table_for_each(struct source, source, &sources->scripts)
		vec_deinit(&source->starts);
	table_deinit(&sources->scripts);
}

static bool read_text(const struct source_reading *reading, u64 offset, size_t size, byte_vec *text)
{
	const struct source_place *place = &reading->place;

	inspect_memory(reading->sources->inspector,
		       &(struct memory_read){
			       { place->pid, place->tid }, place->address + offset, size, text },
		       1);
	return text->len == size;
}

static void count_lines(struct source_reading *reading, const byte_vec *text, u32 offset)
{
	enum {
		LINE_SEPARATOR = 0x2028,
		PARAGRAPH_SEPARATOR
	};

	for (size_t size = reading->character_size, at = 0; at + size <= text->len; at += size) {
		u32 next = text->items[at] | (size == 2 ? text->items[at + 1] << 8 : 0);

		offset++;
		if (next == '\n' && reading->last == '\r')
			vec_last(&reading->starts) = offset;
		else if (next == '\n' || next == '\r' || next == LINE_SEPARATOR ||
			 next == PARAGRAPH_SEPARATOR)
			vec_push(&reading->starts, offset);
		reading->last = next;
	}
}

/* Whatever takes the place of a text that has moved overwrites its start first. */
static bool read_lines(struct source_reading *reading)
{
	const struct source_place *place = &reading->place;
	size_t head = MIN(place->size, sizeof(place->head));
	AUTO_BYTES byte_vec text = { 0 };

	vec_push(&reading->starts, 0);
	for (u64 at = 0; at < place->size; at += PIECE_SIZE) {
		if (!read_text(reading, at, MIN(place->size - at, PIECE_SIZE), &text))
			return false;
		count_lines(reading, &text, at / reading->character_size);
		if (reading->starts.len > MOST_LINES)
			return false;
	}
	return read_text(reading, 0, head, &text) && !memcmp(text.items, place->head, head);
}

static void run_reading(struct job *job)
{
	struct source_reading *reading = container_of(job, struct source_reading, job);

	if (!read_lines(reading))
		vec_deinit(&reading->starts);
}

static void finish_reading(struct job *job)
{
	AUTO_FREE struct source_reading *reading = container_of(job, struct source_reading, job);
	struct script_sources *sources = reading->sources;
	struct source *source = table_find(&sources->scripts, &reading->place.script);

	sources->readings--;
	/* It may have been dropped meanwhile, and even met again. */
	if (!source || source->starts.len) {
		vec_deinit(&reading->starts);
		return;
	}
	source->starts = reading->starts;
	/* One that has too many lines would have them again. */
	if (!source->starts.len && reading->place.size <= MOST_LINES)
		table_remove(&sources->scripts, &reading->place.script);
}

bool script_sources_meet(struct script_sources *sources, const struct source_place *place,
			 u8 character_size)
{
	struct source_reading reading = {
		{ run_reading, finish_reading }, sources, *place, character_size == 2 ? 2 : 1
	};
	struct source *source;
	bool is_new;

	if (!place->size || place->size > LARGEST_SOURCE)
		return false;
	source = table_insert(&sources->scripts, &place->script, &is_new);
	source->generation = sources->generation;
	if (is_new) {
		sources->readings++;
		jobs_submit(sources->inspector->jobs, must_memdup(&reading, sizeof(reading)));
	}
	return is_new;
}

void script_sources_age(struct script_sources *sources)
{
	sources->generation++;
	for (u32 i = sources->scripts.len; i-- > 0;) {
		struct source *source = table_at(&sources->scripts, i);

		if (sources->generation - source->generation < GENERATIONS)
			continue;
		vec_deinit(&source->starts);
		table_remove(&sources->scripts, &(u64){ source->script });
	}
}

u32 script_sources_line(const struct script_sources *sources, u64 script, u32 offset)
{
	const struct source *source = table_find(&sources->scripts, &script);
	u32 low = 0, high = source ? source->starts.len : 0;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (source->starts.items[middle] <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
