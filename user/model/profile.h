/*
 * A profile: named stacks and their values. A recording or a saved file fills one; the formats
 * know nothing else.
 *
 *   sample -> task
 *          -> waker -> stack
 *          -> stack -> stack (its callers) -> ...
 *               '-> location -> module
 *                       '-> frame -> frame (the function that it is inlined into) -> ...
 *
 * Everything is interned, and referred to by its index in its table. Index 0 of the strings,
 * modules, frames, stacks and wakers means "none". Strings are as found: any bytes but NUL.
 */
#pragma once

#include "base/interner.h"
#include "base/stand_in.h"
#include "base/tree.h"
#include "base/vec.h"
#include "model/language.h"
#include "model/runs.h"

/* Names that formats write and readers know. */
#define INCOMPLETE_NAME	  "[incomplete]"
#define TRUNCATED_NAME	  "[truncated]"
#define LOST_NAME	  "[lost]"
#define SLEEPING_NAME	  "[sleeping]"
#define PREEMPTED_NAME	  "[preempted]"
#define WAKER_PREFIX	  "[woken by "
#define KERNEL_MODULE	  "[kernel]"
#define JIT_MODULE	  "[jit]"
#define CPU_METRIC	  "cpu-clock"
#define OFF_CPU_METRIC	  "off-cpu"
#define WALL_METRIC	  "wall"
#define UNIT_MICROSECONDS "microseconds"
#define UNIT_SAMPLES	  "samples"
#define UNIT_EVENTS	  "events"

enum code_kind {
	CODE_USER,
	CODE_KERNEL,
	CODE_JIT,
};

/*
 * A file of code, the kernel with its modules, the generated code of one process, or all scripts of
 * one language. Those are generated code too, and their locations have no address.
 */
struct module {
	string_id path; /* or "[kernel]", "[vdso]", "[jit]" */
	u32 kind;	/* enum code_kind */
	u32 instance;	/* tells modules of one path apart */
	/* Not part of the key: */
	string_id build_id;	/* in hex */
	enum language language; /* of the scripts; or that which the file is an interpreter of */
	/* Where its code starts, in the file and as the linker placed it; both 0 if unknown. */
	u64 code_offset, code_address;
};

static inline bool is_script_module(const struct module *module)
{
	return module->kind == CODE_JIT && module->language;
}

struct frame {
	string_id name;	  /* demangled; or "libfoo.so+0x1a30" or "[unknown]" */
	string_id symbol; /* the name as the file has it; none if the code has no name */
	string_id file;
	u32 line;
	u32 inlined_into;    /* a frame; none for a real function */
	string_id component; /* shown in place of the module: "[ext4]" or "[bpf]" in the kernel */
};

struct location {
	u64 address; /* an offset in the module's file; for the kernel and JITs, an address */
	u32 module;
	u32 variant; /* tells locations of one address apart */
	/* Not part of the key, because a recording learns it later: */
	u32 frame; /* the innermost */
};

/* A node of the tree of all call paths. */
struct stack {
	u32 callers; /* a stack */
	u32 location;
};

/* A thread, under the names that it had when it was sampled. */
struct task {
	string_id comm;	   /* the thread's name */
	string_id process; /* the name of its process; none if the source knows no processes */
	string_id cgroup;  /* a path below the cgroup v2 root */
	u32 pid, tid;
	string_id namespace, pod, container; /* as Kubernetes names them */
	u32 is_pool; /* it has no ids, and stands for any threads that have these names */
};

/* Folded stacks name no pids. An idle task has one: it is 0. */
static inline bool task_has_pid(const struct task *task)
{
	return task->pid || task->process;
}

/* A pool has a set of pids for each metric. */
static inline u64 pool_set(u32 task, u32 metric)
{
	return (u64)metric << 32 | task;
}

/* How the walk of a user stack ended. A sample without user frames is whole. */
enum stack_ending {
	STACK_WHOLE,
	STACK_INCOMPLETE,
	STACK_TRUNCATED,
};

/* What the thread was doing. A view ends the stack of a wait with a marker. */
enum sample_state {
	STATE_RUNNING,
	STATE_SLEEPING,
	STATE_PREEMPTED, /* waiting for a CPU that it did not give up */
	SAMPLE_STATES,
};

enum waker_kind {
	WAKER_TASK,
	WAKER_TIMER,
	WAKER_INTERRUPT,
	WAKER_UNKNOWN, /* its stack was lost, or does not tell a task from an interrupt */
	WAKER_KINDS,
};

/* What ended a sleep. */
struct waker {
	string_id name; /* a task's comm, and else the name of its kind */
	u32 user_stack, kernel_stack;
	u32 holder; /* if it only passed a lock on, the waker that had kept the whole queue waiting
		     */
	u16 ending; /* enum stack_ending */
	u16 kind;   /* enum waker_kind */
};

struct sample {
	u32 task;
	u32 user_stack, kernel_stack;
	u16 metric;
	u8 ending; /* enum stack_ending */
	u8 state;  /* enum sample_state */
	u32 waker;
	u32 step; /* of the timeline */
	/* Not part of the key: */
	u64 value;
};

/* The single waits behind the value of a sample, and in its unit. Zeroes where none is known. */
struct waits {
	u64 count;
	u64 for_cpu; /* the part of a sleep that came after the wake-up */
	u64 longest;
	u64 longest_start_ns;
};

struct time_span {
	u64 start_ns, end_ns;
};

/* When the samples were taken, in Unix time: see timeline.h. All zeroes if that is not kept. */
struct timeline {
	u64 start_ns, end_ns, step_ns;
};

/* What the values of samples measure. */
struct metric {
	string_id name; /* "cpu-clock" */
	string_id unit; /* "samples" */
	u64 period_ns;	/* the CPU time that one unit stands for, or 0 */
	u64 lost;	/* taken but not kept, in the same unit */
};

/* What was recorded, and what the recording can tell its reader. Zero or none where unknown. */
struct run_info {
	u64 start_ns; /* in Unix time */
	u64 duration_ns;
	u32 cpus; /* how many were sampled */
	string_id host;
	string_id target;    /* "the whole machine", "pid 4242", "make -j8" */
	string_id why_empty; /* why there may be no samples */
	/* What to do about lost samples, frames without a name, and stacks that are not whole. */
	string_id lost_advice, unnamed_advice, incomplete_advice;
	enum extent extent;
	struct runs runs;
	struct timeline timeline;
	struct time_span window; /* that was read from a folder or a range, gaps included */
	u64 cut_off_ns;		 /* by that range, from the files that were read */
	u64 input_start_ns;	 /* if that range had an offset */
};

struct profile {
	struct interner strings;
	struct table modules, frames, locations, tasks, wakers, samples;
	struct tree stacks;
	struct table pooled_pids; /* pid_sets.h: those with samples, by pool_set() */
	VEC(struct waits) waits;  /* in step with the samples, as far as any has some */
	u32 coarsened_samples;	  /* how many were left when the timeline last made room */
	VEC(struct metric) metrics;
	struct run_info info;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);

/* Gives back memory that only adding needs. */
void profile_shrink(struct profile *profile);

/* The sum of a metric, the lost samples included. 0 if the profile has no metrics. */
u64 profile_recorded(const struct profile *profile, u32 metric);

bool metric_is_cpu_samples(const struct profile *profile, const struct metric *metric);

/* pprof has them as a pair of types, and --metric takes those names too. */
static inline bool is_name_of_cpu_samples(const char *name)
{
	return !strcmp(name, "cpu") || !strcmp(name, "samples");
}

static inline const char *state_name(enum sample_state state)
{
	return (const char *[]){ "running", "sleeping", "preempted" }[state];
}

static inline const char *waker_kind_name(enum waker_kind kind)
{
	return (const char *[]){ "task", "timer", "interrupt", "unknown" }[kind];
}

/* Each of these returns the index of an equal entry, which it adds if there is none. */
u32 profile_add_module(struct profile *profile, struct module module);
u32 profile_script_module(struct profile *profile, enum language language);
u32 profile_add_frame(struct profile *profile, struct frame frame);
u32 profile_add_location(struct profile *profile, struct location location);
u32 profile_add_stack(struct profile *profile, u32 callers, u32 location);
u32 profile_add_task(struct profile *profile, struct task task);
u32 profile_add_waker(struct profile *profile, struct waker waker);
/* Adds to the value of an equal sample. */
void profile_add_sample(struct profile *profile, struct sample sample);
/* The same, and to its waits. */
void profile_add_waits(struct profile *profile, struct sample sample, struct waits waits);

void waits_add(struct waits *sum, struct waits more);

/* Takes every sample out, and gives each to @add_again, which may put it back in another form. */
typedef void sample_adder(void *context, struct profile *profile, struct sample sample,
			  struct waits waits);
void profile_redo_samples(struct profile *profile, sample_adder *add_again, void *context);

/* A measure of its memory. */
static inline size_t profile_entries(const struct profile *profile)
{
	return (size_t)profile->stacks.len + profile->locations.len + profile->samples.len;
}

static inline string_id profile_intern(struct profile *profile, const char *text)
{
	return intern(&profile->strings, text);
}

/* The text lasts as long as the profile; the other pointers until something is added. */
static inline const char *profile_string(const struct profile *profile, string_id id)
{
	return interned(&profile->strings, id);
}

static inline struct module *profile_module(const struct profile *profile, u32 index)
{
	return table_at(&profile->modules, index);
}

static inline const struct frame *profile_frame(const struct profile *profile, u32 index)
{
	return table_at(&profile->frames, index);
}

static inline struct location *profile_location(const struct profile *profile, u32 index)
{
	return table_at(&profile->locations, index);
}

static inline const struct stack *profile_stack(const struct profile *profile, u32 index)
{
	return tree_at(&profile->stacks, index);
}

static inline const struct task *profile_task(const struct profile *profile, u32 index)
{
	return table_at(&profile->tasks, index);
}

static inline const struct waker *profile_waker(const struct profile *profile, u32 index)
{
	return table_at(&profile->wakers, index);
}

static inline const struct sample *profile_sample(const struct profile *profile, u32 index)
{
	return table_at(&profile->samples, index);
}

static inline struct waits profile_waits(const struct profile *profile, u32 sample)
{
	return sample < profile->waits.len ? profile->waits.items[sample] : (struct waits){ 0 };
}

/* Of the stack's leaf. */
static inline const struct frame *profile_leaf_frame(const struct profile *profile, u32 stack)
{
	return profile_frame(
		profile, profile_location(profile, profile_stack(profile, stack)->location)->frame);
}
