#include "collect/sleeping_script.h"

#include "base/task.h"

void script_reader_init(struct script_reader *reader, struct inspector *inspector)
{
	*reader = (struct script_reader){ 0 };
	memory_pages_init(&reader->memory, inspector);
	script_sources_init(&reader->sources, inspector);
}

void script_reader_deinit(struct script_reader *reader)
{
	script_sources_deinit(&reader->sources);
}

static bool read_memory(struct script_source *source, void *to, size_t size, u64 address)
{
	struct script_reading *reading = container_of(source, struct script_reading, source);

	return memory_pages_read(&reading->reader->memory, to, size, address);
}

static bool has_slept_on(const struct script_reading *reading)
{
	struct task_status status;

	return task_status_read(reading->thread.tid, &status) && status.state != 'R' &&
	       status.pid == reading->thread.pid && status.switches == (u32)reading->switches;
}

static void run_reading(struct job *job)
{
	struct script_reading *reading = container_of(job, struct script_reading, job);

	memory_pages_turn_to(&reading->reader->memory, reading->thread, reading->taken_ns);
	replay_script(&reading->source, reading->stacks, &reading->pieces);
	reading->is_good = has_slept_on(reading);
	if (!reading->is_good)
		reading->stacks->script.len = reading->pieces.len = 0;
}

static void finish_reading(struct job *job)
{
	struct script_reading *reading = container_of(job, struct script_reading, job);

	if (!--reading->reader->readings)
		memory_pages_deinit(&reading->reader->memory);
	reading->done(reading);
}

void script_reading_submit(struct script_reading *reading)
{
	struct script_reader *reader = reading->reader;

	reading->job = (struct job){ run_reading, finish_reading };
	reading->source.read = read_memory;
	reader->readings++;
	jobs_submit(reader->memory.inspector->jobs, &reading->job);
}
