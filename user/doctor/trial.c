#include "doctor/trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "abi.h"
#include "base/log.h"
#include "base/prefix.h"
#include "capture/preflight.h"
#include "record/recorder.h"

#define FREQUENCY      999
#define ENOUGH_SAMPLES 100
#define LONGEST_NS     (5 * NS_PER_S)
#define POLL_MS	       20
/* Where the child spends its user time. The C library exports it, so stripping leaves its name. */
#define USER_FUNCTION "rand_r"

struct child {
	u32 pid;
	int gate; /* it starts work when this closes */
};

/* In samples. */
struct stack_counts {
	u64 all, whole, named;
};

static _Noreturn void run_child(pid_t parent, int gate)
{
	unsigned int seed = 0;
	u8 bytes[4 * KIB];

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || read(gate, bytes, 1))
		_exit(STATUS_FAILED);
	for (;;) {
		for (int i = 0; i < 2500; i++)
			rand_r(&seed);
		/* The C library's own may never enter the kernel. */
		syscall(SYS_getrandom, bytes, sizeof(bytes), GRND_INSECURE);
	}
}

static struct error *child_init(struct child *child)
{
	pid_t parent = getpid(), pid;
	int gate[2];

	if (pipe2(gate, O_CLOEXEC))
		return error_errno("cannot start a child to sample");
	child->gate = gate[1];
	pid = fork();
	if (!pid) {
		close(gate[1]);
		run_child(parent, gate[0]);
	}
	close(gate[0]);
	if (pid < 0)
		return error_errno("cannot start a child to sample");
	child->pid = (u32)pid;
	return NULL;
}

static void child_deinit(struct child *child)
{
	close_fd(&child->gate);
	if (child->pid && !kill((pid_t)child->pid, SIGKILL))
		waitpid((pid_t)child->pid, NULL, 0);
}

static void sample(struct recorder *recorder)
{
	struct pollfd readable = { recorder_fd(recorder), POLLIN };
	u64 deadline = monotonic_ns() + LONGEST_NS;

	while (recorder_samples_taken(recorder) < ENOUGH_SAMPLES && monotonic_ns() < deadline) {
		poll(&readable, 1, POLL_MS);
		recorder_work(recorder);
	}
}

static struct error *record_child(struct symbol_settings symbols, enum engine engine,
				  struct profile **profile)
{
	CLEANUP(child_deinit) struct child child = { .gate = -1 };
	struct trigger clock = { TRIGGER_CLOCK, CPU_METRIC };
	struct target_settings target = { .pids = { &child.pid, 1 } };
	struct sampling_settings sampling = {
		.triggers = { &clock, 1 },
		.frequency =
			MIN(FREQUENCY, kernel_setting("perf_event_max_sample_rate", FREQUENCY)),
		.max_depth = DEFAULT_MAX_DEPTH,
		.engine = engine,
	};
	struct recorder *recorder;

	symbols.functions_only = true;
	symbols.debuginfod = false;
	TRY(child_init(&child));
	TRY(recorder_create(&recorder, (struct recorder_settings){ &target, &sampling, &symbols }));
	recorder_start(recorder);
	close_fd(&child.gate);
	sample(recorder);
	recorder_stop(recorder);
	*profile = recorder_take(recorder, true);
	run_stats_log(recorder_stats(recorder));
	recorder_destroy(recorder);
	return NULL;
}

/* Empty if the innermost frame of @stack has no name. */
static const char *symbol_at(const struct profile *profile, u32 stack)
{
	u32 frame = profile_location(profile, profile_stack(profile, stack)->location)->frame;

	return profile_string(profile, profile_frame(profile, frame)->symbol);
}

static void count_user_stack(const struct profile *profile, const struct sample *sample,
			     struct stack_counts *counts)
{
	counts->all += sample->value;
	if (!sample->user_stack)
		return;
	if (sample->ending == STACK_WHOLE)
		counts->whole += sample->value;
	if (!strcmp(symbol_at(profile, sample->user_stack), USER_FUNCTION))
		counts->named += sample->value;
}

static void count_kernel_stack(const struct profile *profile, const struct sample *sample,
			       struct stack_counts *counts)
{
	static const char *const entries[] = { KERNEL_ENTRY_NAMES };
	const char *outermost = "";
	bool named = true;

	for (u32 at = sample->kernel_stack; at; at = profile_stack(profile, at)->callers) {
		outermost = symbol_at(profile, at);
		named &= *outermost != '\0';
	}
	counts->all += sample->value;
	if (named)
		counts->named += sample->value;
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (starts_with(outermost, entries[i]))
			counts->whole += sample->value;
}

/* A sample that catches the kernel between two stacks says nothing of the machine. */
static bool is_most(u64 part, u64 all)
{
	return 4 * part >= 3 * all;
}

static void judge_user_stacks(struct findings *findings, struct stack_counts counts)
{
	findings->subject = "user stacks";
	if (!is_most(counts.whole, counts.all))
		found(findings, VERDICT_LIMIT,
		      "only %" PRIu64 " of %" PRIu64 " are whole; profile doctor -v says why",
		      counts.whole, counts.all);
	else if (!counts.named)
		found(findings, VERDICT_LIMIT,
		      "the child's function was not named; profile doctor -v says why");
	else
		found(findings, VERDICT_OK, "named, and %" PRIu64 " of %" PRIu64 " are whole",
		      counts.whole, counts.all);
}

static void judge_kernel_stacks(struct findings *findings, struct stack_counts counts)
{
	findings->subject = "kernel stacks";
	if (!counts.all)
		found(findings, VERDICT_LIMIT,
		      "no sample had one; see engine, stack depth and sample rate");
	else if (!is_most(counts.named, counts.all))
		found(findings, VERDICT_LIMIT,
		      "only %" PRIu64 " of %" PRIu64 " are named; see kernel names", counts.named,
		      counts.all);
	else if (!is_most(counts.whole, counts.all))
		found(findings, VERDICT_LIMIT,
		      "only %" PRIu64 " of %" PRIu64 " are whole; see stack depth, "
		      "or use a kernel built with CONFIG_UNWINDER_ORC=y",
		      counts.whole, counts.all);
	else
		found(findings, VERDICT_OK, "named, and %" PRIu64 " of %" PRIu64 " are whole",
		      counts.whole, counts.all);
}

static void judge(struct findings *findings, const struct profile *profile)
{
	struct stack_counts user = { 0 }, kernel = { 0 };

	table_for_each(struct sample, sample, &profile->samples) {
		count_user_stack(profile, sample, &user);
		if (sample->kernel_stack)
			count_kernel_stack(profile, sample, &kernel);
	}
	if (!user.all) {
		found(findings, VERDICT_FAILURE,
		      "it began, but a busy child gave no sample; "
		      "profile doctor -v says more");
		return;
	}
	found(findings, VERDICT_OK, "%s took %" PRIu64 " samples of a child",
	      findings->lacks_bpf ? "perf" : "the programs loaded, and", user.all);
	judge_user_stacks(findings, user);
	judge_kernel_stacks(findings, kernel);
}

void run_trial(struct findings *findings, const struct symbol_settings *symbols)
{
	enum log_level level = log_level();
	struct profile *profile = NULL;
	struct error *error;

	findings->subject = "sampling";
	if (!can_record(findings)) {
		found(findings, VERDICT_LIMIT, "not tried; mend the failures above first");
		return;
	}
	/* The recording's warnings would only repeat the findings. */
	log_set_level(level == LOG_VERBOSE ? level : LOG_QUIET);
	error = record_child(*symbols, findings->lacks_bpf ? ENGINE_PERF : ENGINE_BPF, &profile);
	if (error && !findings->lacks_bpf) {
		findings->lacks_bpf = true;
		error_free(record_child(*symbols, ENGINE_AUTO, &profile));
	}
	log_set_level(level);
	found_error(findings, profile ? VERDICT_LIMIT : VERDICT_FAILURE, error);
	if (profile)
		judge(findings, profile);
	profile_destroy(profile);
}
