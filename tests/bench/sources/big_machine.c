/*
 * big_machine service|build SECONDS FILE
 *
 * Runs the real recorder, in real time, on the stream of a machine with 256 busy CPUs, and saves
 * the profile as FILE. Prints what that cost as JSON, without the cost of making the stream.
 *
 * The recorder's real target sleeps. The linker's --wrap adds the made rings to each of its reads,
 * and the made counts to each of its drains; and has the stream forget its ids when the kernel
 * does.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/io.h"
#include "base/usage.h"
#include "format/pprof.h"
#include "made_stream.h"
#include "process/inspector_child.h"
#include "record/recorder.h"
#include "worker/serve.h"

/* The shares of new stacks are those of python3 and of a compile, sampled at 999 Hz. */
static const struct scenario scenarios[] = {
	{ "service", .new_stacks = 39, .new_callers = 7 },
	{ "build", .new_stacks = 78, .new_callers = 54, .handed_over = 5, .in_compilers = 90 },
};

/* A wrapper has no argument to find this by. */
static struct {
	struct made_stream *stream;
	struct capture *capture;
	struct capture_handlers handlers;
	u64 reads, making_ns;
} bench;

__typeof__(capture_create) real_create __asm__("__real_capture_create");
__typeof__(capture_create) note_handlers __asm__("__wrap_capture_create");
__typeof__(capture_drain) real_drain __asm__("__real_capture_drain");
__typeof__(capture_drain) drain_made_counts __asm__("__wrap_capture_drain");
__typeof__(capture_forget_ids) real_forget __asm__("__real_capture_forget_ids");
__typeof__(capture_forget_ids) forget_made_ids __asm__("__wrap_capture_forget_ids");
__typeof__(ring_merge_run) real_merge __asm__("__real_ring_merge_run");
__typeof__(ring_merge_run) merge_made_rings __asm__("__wrap_ring_merge_run");

struct error *note_handlers(struct capture **result, struct capture_settings settings,
			    struct capture_handlers handlers)
{
	TRY(real_create(result, settings, handlers));
	bench.capture = *result;
	bench.handlers = handlers;
	return NULL;
}

void drain_made_counts(struct capture *capture)
{
	real_drain(capture);
	vec_for_each(made, &bench.stream->counts)
		bench.handlers.count(bench.handlers.context, 0, &made->key, made->count);
	bench.stream->counts.len = 0;
}

void forget_made_ids(struct capture *capture)
{
	real_forget(capture);
	made_stream_forget_ids(bench.stream);
}

void merge_made_rings(struct ring_merge *merge, struct merge_round round, record_handler *handle,
		      void *context)
{
	for (u32 cpu = 0; cpu < MADE_CPUS; cpu++)
		ring_merge_add(merge, &bench.stream->rings[cpu]);
	real_merge(merge, round, handle, context);
	bench.reads++;
}

static u64 reader_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) - bench.making_ns;
}

static void play(struct recorder *recorder, u64 duration_ns)
{
	struct made_stream *stream = bench.stream;
	u64 end = capture_now(bench.capture) + duration_ns;

	stream->start_ns = end - duration_ns;
	while (stream->now_ns < end) {
		u64 tick = capture_now(bench.capture) + recorder_timeout_ms(recorder) * NS_PER_MS;
		u64 before = clock_ns(CLOCK_THREAD_CPUTIME_ID), now;

		made_stream_run(stream, MIN(tick, end));
		bench.making_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
		while ((now = capture_now(bench.capture)) < stream->now_ns)
			usleep((stream->now_ns - now) / NS_PER_US + 1);
		recorder_work(recorder);
	}
	drain_made_counts(bench.capture);
}

/* Returns the number of samples in it. */
static u64 save_profile(struct recorder *recorder, const char *path)
{
	AUTO_BYTES byte_vec packed = { 0 };
	FILE *file = fopen(path, "we");
	struct profile *profile;
	u64 samples = 0;

	recorder_stop(recorder);
	profile = recorder_take(recorder, true);
	pprof_pack(profile, &packed);
	if (!file || fwrite(packed.items, 1, packed.len, file) != packed.len || fclose(file))
		err(1, "%s", path);
	table_for_each(struct sample, sample, &profile->samples)
		if (!sample->ending && profile_task(profile, sample->task)->tid >= PID_MAX_LIMIT)
			samples += sample->value;
	profile_destroy(profile);
	return samples;
}

static void print_figure(const char *name, u64 value)
{
	printf("\"%s\": %" PRIu64 ", ", name, value);
}

static void measure(struct recorder *recorder, u64 duration_ns, const char *path, u64 rss_before)
{
	const struct run_stats *stats;
	u64 start;

	recorder_start(recorder);
	start = reader_cpu_ns();
	play(recorder, duration_ns);
	printf("{");
	print_figure("reader_ns", reader_cpu_ns() - start);
	print_figure("recording_rss", peak_rss() - rss_before);
	start = monotonic_ns();
	print_figure("whole", save_profile(recorder, path));
	print_figure("ending_ns", monotonic_ns() - start);
	stats = recorder_stats(recorder);
	print_figure("cpu_ns", stats->own_cpu_ns - bench.making_ns);
	print_figure("peak_rss", stats->peak_rss_bytes - rss_before);
	print_figure("reads", bench.reads);
	print_figure("sent", bench.stream->sent);
	printf("\"taken\": %" PRIu64 "}\n", bench.stream->samples);
}

static const struct scenario *find_scenario(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		if (!strcmp(name, scenarios[i].name))
			return &scenarios[i];
	return NULL;
}

int main(int argc, char **argv)
{
	const struct scenario *scenario = argc == 4 ? find_scenario(argv[1]) : NULL;
	u64 seconds = scenario ? strtoull(argv[2], NULL, 10) : 0, rss_before;
	struct sampling_settings sampling = {
		.triggers = { &(struct trigger){ TRIGGER_CLOCK, CPU_METRIC }, 1 },
		.frequency = DEFAULT_FREQUENCY,
		.max_depth = DEFAULT_MAX_DEPTH,
	};
	struct target_settings target = { 0 };
	struct symbol_settings symbols = { 0 };
	struct recorder *recorder;
	struct error *error;

	if (argc == 1 && !strcmp(argv[0], WORKER_NAME))
		return worker_main();
	if (argc == 1 && !strcmp(argv[0], INSPECTOR_NAME))
		return inspector_main();
	if (!seconds)
		errx(2, "usage: big_machine service|build SECONDS FILE");
	bench.stream = made_stream_create(scenario, &sampling);
	bench.making_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	rss_before = peak_rss();
	vec_push(&target.pids, made_stream_some_pid(bench.stream));
	error = recorder_create(&recorder,
				(struct recorder_settings){ &target, &sampling, &symbols });
	if (error)
		errx(1, "%s", error->message);
	measure(recorder, seconds * NS_PER_S, argv[3], rss_before);
	recorder_destroy(recorder);
	made_stream_destroy(bench.stream);
	vec_deinit(&target.pids);
	return 0;
}
