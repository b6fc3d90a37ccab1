/*
 * The text of `perf script`: see docs/importing.md. Only its end tells which events it has, and so
 * their units. Samples are therefore summed here first, both by number and by period.
 */
#include <inttypes.h>

#include "base/log.h"
#include "parse/perf_stack.h"
#include "parse/readers.h"

#define UNNAMED_EVENT "unnamed-event"

struct event {
	string_id name;
	bool has_period, periods_differ;
	u64 period; /* of its first sample */
	u32 metric;
};

struct stack_sum {
	u32 event;
	string_id comm;
	u32 pid, tid;
	u32 user_stack, kernel_stack;
	/* Not part of the key: */
	u64 samples, periods;
};

struct process_name {
	u32 pid;
	string_id name; /* the latest of its main thread */
};

struct perf_reader {
	struct merge *merge;
	struct profile *profile;
	struct perf_text text;
	struct table events, sums, processes;
	u64 first_ns, earliest_ns, latest_ns;
	bool has_time, time_goes_back, lacks_pids;
	u64 lost;
};

static void perf_reader_deinit(struct perf_reader *reader)
{
	perf_text_deinit(&reader->text);
	table_deinit(&reader->events);
	table_deinit(&reader->sums);
	table_deinit(&reader->processes);
}

static u64 add_or_most(u64 a, u64 b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static struct error *find_event(struct perf_reader *reader, const struct perf_head *head,
				u32 *index)
{
	const struct perf_text *text = &reader->text;
	bool is_named = cursor_left(&head->event), added;
	string_id name =
		intern_cursor(reader->profile, is_named ? head->event : text->listed_event);
	struct event *event;

	if (!is_named && text->lists_several_events)
		return error_new("the sample does not say which of several events it is of; "
				 "add event to perf script -F");
	*index = table_intern(&reader->events, &name, &added);
	event = table_at(&reader->events, *index);
	if (added)
		*event = (struct event){ name, head->has_period, .period = head->period };
	if (*index == MAX_INPUT_METRICS)
		return error_new("it has more than the limit of %d events; record fewer",
				 MAX_INPUT_METRICS);
	if (event->has_period != head->has_period)
		return error_new("only some samples of this event have a period; "
				 "run perf script again, with one -F for all of them");
	event->periods_differ |= head->period != event->period;
	return NULL;
}

static void note_time(struct perf_reader *reader, u64 time_ns)
{
	if (!reader->has_time)
		reader->first_ns = reader->earliest_ns = time_ns;
	reader->has_time = true;
	reader->time_goes_back |= time_ns < reader->latest_ns;
	reader->earliest_ns = MIN(reader->earliest_ns, time_ns);
	reader->latest_ns = MAX(reader->latest_ns, time_ns);
}

static struct error *take_sample(struct perf_reader *reader, const struct perf_sample *source)
{
	const struct perf_head *head = &source->head;
	struct stack_sum key = { 0, intern_cursor(reader->profile, head->comm), head->pid,
				 head->tid };
	struct cursor side_band = head->side_band;
	struct sample stacks = { 0 };
	struct stack_sum *sum;

	if (head->has_tid && head->pid == head->tid)
		((struct process_name *)table_insert(&reader->processes, &head->pid, NULL))->name =
			key.comm;
	if (cursor_left(&side_band)) {
		if (cursor_accept(&side_band, "LOST lost "))
			reader->lost = add_or_most(reader->lost, cursor_number(&side_band, 10));
		return NULL;
	}
	TRY(find_event(reader, head, &key.event));
	if (head->has_time)
		note_time(reader, head->time_ns);
	reader->lacks_pids |= !head->has_pid;
	perf_add_stacks(reader->profile, source, &stacks);
	key.user_stack = stacks.user_stack;
	key.kernel_stack = stacks.kernel_stack;
	sum = table_insert(&reader->sums, &key, NULL);
	sum->samples++;
	sum->periods = add_or_most(sum->periods, head->period);
	return NULL;
}

static struct error *take_samples(struct perf_reader *reader, u64 *line)
{
	struct perf_text *text = &reader->text;

	for (;;) {
		bool found;
		struct error *error = perf_text_next(text, &found);

		*line = text->error_line;
		if (error || !found)
			return error;
		*line = text->sample.line_number;
		TRY(take_sample(reader, &text->sample));
	}
}

/* What follows the name of a clock, as in "cpu-clock:u" or "task-clock/freq=99/"; else NULL. */
static const char *clock_modifiers(const struct perf_reader *reader, const struct event *event)
{
	const char *name = profile_string(reader->profile, event->name);
	struct cursor rest = cursor_over(name, strlen(name));
	const char *slash = strrchr(name, '/');

	if ((!cursor_accept(&rest, "cpu-clock") && !cursor_accept(&rest, "task-clock")) ||
	    (cursor_left(&rest) && !strchr(":/", *rest.at)))
		return NULL;
	return slash ?: (const char *)rest.at;
}

/* The event that measures what our own CPU profiles do. Of two clocks, neither is preferred. */
static const struct event *only_clock(const struct perf_reader *reader)
{
	const struct event *clock = NULL;

	table_for_each(const struct event, event, &reader->events) {
		if (!clock_modifiers(reader, event))
			continue;
		if (clock)
			return NULL;
		clock = event;
	}
	return clock;
}

/* Samples say more than a sum of periods, for they tell how far a difference is chance. */
static bool counts_samples(const struct perf_reader *reader, const struct event *event)
{
	return !event->has_period || (clock_modifiers(reader, event) && !event->periods_differ);
}

static struct metric metric_of_event(struct perf_reader *reader, const struct event *event,
				     bool is_only_clock)
{
	struct profile *profile = reader->profile;
	bool is_clock = clock_modifiers(reader, event);
	string_id name = event->name;

	/* With neither name nor period, it says as much as folded stacks do. */
	if (is_only_clock || (!name && !event->has_period))
		name = profile_intern(profile, CPU_METRIC);
	name = name ?: profile_intern(profile, UNNAMED_EVENT);
	if (counts_samples(reader, event))
		return (struct metric){ name, profile_intern(profile, UNIT_SAMPLES),
					MIN(event->period, INT64_MAX) };
	return (struct metric){ name,
				profile_intern(profile, is_clock ? "nanoseconds" : UNIT_EVENTS),
				is_clock };
}

/* The first sample of a clock stands for the period before it. */
static u64 duration_of(const struct perf_reader *reader, const struct event *clock)
{
	/* With --deltatime, each time is that since the sample before. */
	if (!reader->has_time || (!reader->first_ns && reader->time_goes_back))
		return 0;
	return MIN(add_or_most(reader->latest_ns - reader->earliest_ns, clock ? clock->period : 0),
		   INT64_MAX);
}

static struct error *begin_metrics(struct perf_reader *reader, const struct event *clock)
{
	struct run_info info = { .duration_ns = duration_of(reader, clock),
				 .host = intern_cursor(reader->profile, reader->text.host),
				 .extent = EXTENT_UNKNOWN };
	struct metric metrics[MAX_INPUT_METRICS];
	u32 count = clock != NULL;
	const struct event *first;

	/* A text may have side-band records alone. */
	if (!reader->events.len)
		table_insert(&reader->events, &(string_id){ 0 }, NULL);
	first = table_at(&reader->events, 0);
	table_for_each(struct event, event, &reader->events) {
		event->metric = event == clock ? 0 : count++;
		metrics[event->metric] = metric_of_event(reader, event, event == clock);
	}
	/* Else nothing would say what they are samples of. */
	if (count == 1 && !clock && !first->has_period)
		info.target = first->name;
	return merge_begin(reader->merge, &info, metrics, count);
}

static struct task task_of(struct perf_reader *reader, const struct stack_sum *sum)
{
	const struct process_name *process = table_find(&reader->processes, &sum->pid);
	struct task task = { sum->comm ?: profile_intern(reader->profile, UNKNOWN_NAME),
			     .pid = sum->pid, .tid = sum->tid };

	if (process)
		task.process = sum->pid == sum->tid ? sum->comm : process->name;
	return task;
}

static void warn_of_gaps(const struct perf_reader *reader, const struct event *clock)
{
	const struct selection *chosen = &reader->merge->choice.tasks;
	const char *modifiers = clock ? clock_modifiers(reader, clock) : "";
	const char *name = reader->merge->name;
	bool has_user = strchr(modifiers, 'u'), has_kernel = strchr(modifiers, 'k');

	if (clock && has_user != has_kernel)
		log_warning("%s: its event %s leaves out the time in %s; "
			    "mind that in the load, and beside other profiles",
			    name, profile_string(reader->profile, clock->name),
			    has_user ? "the kernel" : "user code");
	if (reader->lost)
		log_warning("%s: perf lost %" PRIu64 " records, which no total includes; "
			    "give perf record a larger -m",
			    name, reader->lost);
	if (reader->lacks_pids && (chosen->pids.len || chosen->comm))
		log_warning("%s: it does not say which threads make up a process, so each counts "
			    "as one; run perf script with -F +pid",
			    name);
}

struct error *read_perf_script(struct merge *merge, struct cursor bytes, u64 *line)
{
	CLEANUP(perf_reader_deinit)
	struct perf_reader reader = {
		merge,
		merge->profile,
		.events = TABLE_OF(struct event, has_period),
		.sums = TABLE_OF(struct stack_sum, samples),
		.processes = TABLE_OF(struct process_name, name),
	};
	const struct event *clock;

	perf_text_init(&reader.text, bytes);
	TRY(take_samples(&reader, line));
	clock = only_clock(&reader);
	TRY(begin_metrics(&reader, clock));
	table_for_each(const struct stack_sum, sum, &reader.sums) {
		const struct event *event = table_at(&reader.events, sum->event);
		struct sample sample = {
			.user_stack = sum->user_stack,
			.kernel_stack = sum->kernel_stack,
			.metric = event->metric,
			.value = counts_samples(&reader, event) ? sum->samples : sum->periods,
		};

		TRY(merge_sample(merge, &(struct read_sample){ sample, task_of(&reader, sum) }));
	}
	warn_of_gaps(&reader, clock);
	return NULL;
}
