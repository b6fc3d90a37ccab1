/*
 * How a profile is laid out as pprof. docs/formats.md describes it for users, and promises that
 * what any release wrote stays readable: add to this, and change nothing.
 */
#pragma once

#include "model/profile.h"

enum pprof_field {
	PPROF_SAMPLE_TYPE = 1,
	PPROF_SAMPLE = 2,
	PPROF_MAPPING = 3,
	PPROF_LOCATION = 4,
	PPROF_FUNCTION = 5,
	PPROF_STRING = 6,
	PPROF_TIME = 9,
	PPROF_DURATION = 10,
	PPROF_PERIOD_TYPE = 11,
	PPROF_PERIOD = 12,
	PPROF_COMMENT = 13,
	PPROF_DEFAULT_SAMPLE_TYPE = 14,
};

enum pprof_sample_field {
	PPROF_SAMPLE_LOCATIONS = 1,
	PPROF_SAMPLE_VALUES = 2,
	PPROF_SAMPLE_LABEL = 3,
};

enum pprof_label_field {
	PPROF_LABEL_KEY = 1,
	PPROF_LABEL_TEXT = 2,
	PPROF_LABEL_NUMBER = 3,
	PPROF_LABEL_UNIT = 4,
};

/* Comments are "KEY: VALUE". The first marks a file as ours. */
#define FORMAT_COMMENT "profile format: "
#define FORMAT_VERSION 2
/* A file without wakers says this, so that the releases which know none can still read it. */
#define VERSION_WITHOUT_WAKERS 1
#define CPUS_COMMENT	       "cpus: "
#define EXTENT_COMMENT	       "extent: "
/*
 * One comment has all of a struct runs, so that they still add up after Go's pprof has merged. It
 * keeps only one of equal comments, so the start is there to tell runs of equal cost apart.
 */
#define RUNS_COMMENT   "runs: "
#define RUNS_STATUS    ", status "
#define RUNS_CPU       ", CPU ns "
#define RUNS_DEVIATION " +- "
#define RUNS_START     ", from "

/* With it, each sample has the start of its step as a label. All times are in Unix time. */
#define TIMELINE_COMMENT "timeline: steps of ns "
#define TIMELINE_START	 ", from "
#define TIMELINE_END	 " to "
#define TIME_LABEL	 "time"

/* "interpreter of python: /usr/bin/python3.11", for each such mapping. */
#define INTERPRETER_COMMENT "interpreter of "

/* On the samples of waits, and on those of running time that share their metric. */
#define STATE_LABEL "state"
/* Derived from the cgroup for other readers. Ours has no need of them. */
#define CONTAINER_LABEL "container_id"
#define UNIT_LABEL	"systemd_unit"

/* A string of a struct, and its name in the file. */
struct named_string {
	const char *name;
	size_t offset;
};

static const struct named_string info_comments[] = {
	{ "target: ", offsetof(struct run_info, target) },
	{ "host: ", offsetof(struct run_info, host) },
	{ "if empty: ", offsetof(struct run_info, why_empty) },
	{ "if lost: ", offsetof(struct run_info, lost_advice) },
	{ "if unnamed: ", offsetof(struct run_info, unnamed_advice) },
	{ "if incomplete: ", offsetof(struct run_info, incomplete_advice) },
};

static const struct named_string task_labels[] = {
	{ "comm", offsetof(struct task, comm) },
	{ "process", offsetof(struct task, process) },
	{ "cgroup", offsetof(struct task, cgroup) },
	{ "namespace", offsetof(struct task, namespace) },
	{ "pod", offsetof(struct task, pod) },
	{ "container", offsetof(struct task, container) },
};

static const struct named_number {
	const char *name, *unit;
	size_t offset;
} wait_labels[] = {
	{ "waits", "", offsetof(struct waits, count) },
	{ "wait_for_cpu", UNIT_MICROSECONDS, offsetof(struct waits, for_cpu) },
	{ "longest_wait", UNIT_MICROSECONDS, offsetof(struct waits, longest) },
	{ "longest_wait_time", "", offsetof(struct waits, longest_start_ns) },
};

static inline u64 *number_member(struct waits *waits, const struct named_number *member)
{
	return (u64 *)((char *)waits + member->offset);
}

static inline string_id *string_member(const void *object, const struct named_string *member)
{
	return (string_id *)((const char *)object + member->offset);
}
