/* profile [OPTION...] [SECONDS] [-- COMMAND [ARG...]] */
#include <inttypes.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/hints.h"
#include "cli/record_options.h"
#include "cli/signals.h"
#include "cli/stats_file.h"
#include "process/command.h"
#include "record/recorder.h"

#define PROGRESS_INTERVAL_NS (200 * NS_PER_MS)

struct run {
	struct record_options options;
	struct command command;
	struct outputs outputs;
	struct atomic_file stats_file;
	struct recorder *recorder;
	struct stream *stream; /* or NULL */
	int signal_fd;
	bool interrupted;
	struct rusage usage; /* of the command, if it ended while we recorded */
};

static void run_deinit(struct run *run)
{
	recorder_destroy(run->recorder);
	stream_destroy(run->stream);
	atomic_file_deinit(&run->stats_file);
	outputs_deinit(&run->outputs);
	command_deinit(&run->command);
	record_options_deinit(&run->options);
	close_fd(&run->signal_fd);
}

/* True if we were asked to stop. The command is asked too, unless the terminal has done that. */
static bool take_signals(struct run *run)
{
	struct signalfd_siginfo signal;
	bool stop = false;

	while (signals_next(run->signal_fd, &signal)) {
		if (!asks_to_stop(&signal))
			continue;
		stop = run->interrupted = true;
		if (run->command.pid && signal.ssi_code != SI_KERNEL)
			kill(run->command.pid, (int)signal.ssi_signo);
	}
	return stop;
}

static void show_progress(const struct run *run, u64 elapsed_ns)
{
	u64 samples = recorder_samples_taken(run->recorder);
	double elapsed = (double)elapsed_ns / NS_PER_S;

	if (run->options.duration_ns)
		log_progress("Recording: %.1f of %g s, %" PRIu64 " samples (Ctrl-C stops early)",
			     elapsed, (double)run->options.duration_ns / NS_PER_S, samples);
	else
		log_progress("Recording: %.1f s, %" PRIu64 " samples (Ctrl-C stops)", elapsed,
			     samples);
}

static bool target_has_ended(struct run *run)
{
	siginfo_t ended = { 0 };

	if (!run->options.target.command)
		return recorder_targets_gone(run->recorder);
	/* Only the system call has the last argument. */
	if (!syscall(SYS_waitid, P_PID, run->command.pid, &ended, WEXITED | WNOHANG | WNOWAIT,
		     &run->usage) &&
	    !ended.si_pid)
		return false;
	return command_has_exited(&run->command);
}

static void record(struct run *run, u64 start)
{
	u64 end = run->options.duration_ns ? start + run->options.duration_ns : UINT64_MAX;
	struct pollfd waits[] = { { recorder_fd(run->recorder), POLLIN },
				  { run->signal_fd, POLLIN },
				  { run->stream ? stream_fd(run->stream) : -1, POLLIN } };
	bool stream_has_more = false;
	/* A command has the terminal to itself. */
	u64 next_progress = run->options.target.command ? UINT64_MAX : start;

	if (run->options.target.command && isatty(STDERR_FILENO))
		log_notice("recording; Ctrl-C stops");
	for (u64 now = start; now < end && !target_has_ended(run); now = monotonic_ns()) {
		if (now >= next_progress) {
			show_progress(run, now - start);
			next_progress = now + PROGRESS_INTERVAL_NS;
		}
		poll(waits, ARRAY_SIZE(waits),
		     stream_has_more ? 0 : MIN(recorder_timeout_ms(run->recorder), ms_until(end)));
		if (waits[1].revents && take_signals(run))
			break;
		recorder_work(run->recorder);
		stream_has_more = run->stream && stream_work(run->stream);
	}
	/* The terminal's signal reaches the command too, which may be the quicker to act on it. */
	take_signals(run);
}

/* A shell reports a signal that ended its child as a status above 128, as we do. */
static void describe_ending(const struct run *run, struct run_info *info)
{
	const struct target_settings *target = &run->options.target;

	if (run->command.pid || run->interrupted ||
	    (run->command.status > 128 && run->command.status < 128 + NSIG)) {
		info->extent = EXTENT_CUT_SHORT;
		return;
	}
	info->extent = EXTENT_WHOLE;
	info->runs = (struct runs){ .count = 1, .status = (u32)run->command.status };
	if (!target->comm && !filters_cgroups(target) && !target->cpus.len)
		info->runs.cpu_ns = rusage_cpu_ns(&run->usage);
}

static struct error *write_results(struct run *run)
{
	struct profile *profile;
	struct error *error;

	log_progress("Naming the frames...");
	recorder_stop(run->recorder);
	profile = recorder_take(run->recorder, true);
	log_clear_progress();
	recorder_let_workers_go(run->recorder);
	profile_shrink(profile);
	if (run->options.target.command)
		describe_ending(run, &profile->info);
	error = outputs_write(&run->outputs, profile);
	hint_at_children(&run->options.target, profile);
	if (run->stream)
		stream_finish(run->stream);
	profile_destroy(profile);
	return keep_last_error(error, stats_file_write(&run->stats_file, run->recorder));
}

/* A command does not outlast its profile. If it will not go, one more signal lets us leave it. */
static int end_command(struct run *run)
{
	struct pollfd signals = { run->signal_fd, POLLIN };

	if (!command_has_exited(&run->command) && !run->interrupted) {
		log_notice("the time is up; ending %s with SIGTERM", run->command.name);
		kill(run->command.pid, SIGTERM);
	}
	while (!command_has_exited(&run->command)) {
		poll(&signals, 1, -1);
		if (take_signals(run) && !command_has_exited(&run->command))
			return 128 + SIGTERM;
	}
	return run->command.status;
}

struct error *record_command(int argc, char **argv, int *status, const struct subcommand *others)
{
	CLEANUP(run_deinit) struct run run = { .signal_fd = -1 };
	const struct target_settings *target = &run.options.target;
	struct error *error;
	u64 start;

	TRY(record_options_parse(&run.options, argc, argv, others));
	hint_if_seconds_are_an_id(target, run.options.seconds);
	if (target->command)
		TRY(command_init(&run.command, target->command, target->user));
	ignore_write_signals();
	TRY(outputs_open(&run.outputs, &run.options.output));
	TRY(stats_file_open(&run.stats_file, run.options.stats_path));
	TRY(signals_open(&run.signal_fd));
	TRY(recorder_create(&run.recorder,
			    (struct recorder_settings){ target, &run.options.sampling,
							&run.options.symbols, run.command.pid }));
	if (run.options.events_path) {
		TRY(stream_create(&run.stream, run.options.events_path,
				  run.options.output.view.frames, target, &run.options.sampling));
		recorder_stream_to(run.recorder, run.stream);
	}

	recorder_start(run.recorder);
	start = monotonic_ns();
	if (target->command)
		TRY(command_release(&run.command));
	record(&run, start);
	error = write_results(&run);
	if (target->command)
		*status = end_command(&run);
	return error;
}
