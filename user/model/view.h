/*
 * A profile as its reader asked to see it: one metric, filtered, each sample an array of labels.
 * Options that change what a stack looks like are applied here, so that all formats agree.
 *
 * Every location and task is turned into labels once, and every label meets the patterns once.
 * A sample then costs a walk of its stack, and no memory.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "model/frame_choice.h"
#include "model/owner.h"

/* All zeroes is the default view. */
struct view_options {
	enum view_root by;
	enum frame_choice frames;
	bool annotations, delimited;
	bool no_user_stacks, no_kernel_stacks;
	bool lines, no_inline, no_demangle;
	const char *focus, *ignore; /* POSIX extended; they match a label's text or its name */
	const char *metric;	    /* NULL for the first */
};

enum label_kind {
	LABEL_USER = CODE_USER,
	LABEL_KERNEL = CODE_KERNEL,
	LABEL_JIT = CODE_JIT,
	LABEL_ROOT,
	LABEL_MARKER, /* [incomplete] or [truncated] before a stack; [sleeping] or [preempted] after
		       */
	LABEL_DELIMITER,
	LABEL_LOST,
	LABEL_WAKER, /* [woken by COMM], between the stack of a sleep and that of its waker */
};

/* One element of a stack. Its strings are the view's, and as found: any bytes but NUL. */
struct label {
	string_id text;	  /* what to show; never empty */
	string_id name;	  /* the text without annotation, source line or pid */
	string_id module; /* "libc.so.6", "[kernel]", "cart.py" */
	string_id file;
	u32 line;
	u8 kind; /* enum label_kind */
	bool inlined;
	bool unnamed; /* code that no symbol covers */
	u8 language;  /* of a script frame */
	u8 role;      /* enum frame_role */
	u8 reserved[3];
};

struct view_sample {
	const u32 *labels; /* root first; they last until the next call of view_get() */
	u32 depth;	   /* at least 1 */
	u32 own_depth;	   /* without the waker */
	bool has_script, is_whole;
	u64 value;
	const struct sample *source; /* NULL for the lost samples */
};

struct view {
	const struct profile *profile;
	struct view_options options;
	struct metric metric; /* all zeroes if the profile has none */
	u32 metric_index;
	struct interner strings;
	struct table labels;
	/* Private: */
	const struct sample *samples; /* the profile's, or else @merged */
	u32 sample_count;
	struct sample *merged;
	u32 *merged_into; /* for each of the profile's samples */
	struct label_runs {
		u32_vec labels; /* innermost first */
		u32_vec starts; /* run N ends where run N + 1 starts */
		u32_vec only;	/* the label of a run that has just one, as most do; else TABLE_NONE
				 */
	} of_location, of_task;
	u32_vec of_waker;
	u32_vec owners; /* for each task */
	u32 incomplete, truncated, sleeping, preempted, delimiter, lost;
	byte_vec matches; /* for each label */
	u8 *traits;	  /* likewise, once asked for: see traits.h */
	u32_vec path;
	bool has_scripts;
	struct chosen_stack chosen; /* of the sample at hand, if the profile has scripts */
};

/* @profile must not change while the view lives. Call _deinit even after a failure. */
struct error *view_init(struct view *view, const struct profile *profile,
			const struct view_options *options);
void view_deinit(struct view *view);

/* The first step of view_init(). */
void view_make_labels(struct view *view);

#define AUTO_VIEW CLEANUP(view_deinit)

/* Fails, as wrong usage, on what view_init() would not take for --focus or --ignore. */
struct error *view_check_pattern(const char *pattern);

/* A process whose very name @pattern is, though not that of all its threads; or NULL. */
const char *view_process_partly_matched(const struct profile *profile, const char *pattern);

/* Whether it shows ids, or has to know which pids a stack had. Else it can do with pools. */
static inline bool view_needs_ids(const struct view_options *options)
{
	return options->by == ROOT_PID || options->by == ROOT_TID || options->by == ROOT_BCC ||
	       options->focus || options->ignore;
}

/* The limit of view_get()'s index. The last sample stands for those that were lost. */
static inline u32 view_size(const struct view *view)
{
	return view->sample_count + 1;
}

/*
 * May merge samples whose labels are the same, in the order of the first of each. That changes the
 * indexes of view_get(), and a sample's task then stands for any that has the same labels.
 */
void view_merge_alike(struct view *view);

/* The index for view_get() of the profile's sample number @index. */
static inline u32 view_index_of(const struct view *view, u32 index)
{
	return view->merged ? view->merged_into[index] : index;
}

/* False if the view leaves this sample out. Several samples may have the same labels. */
bool view_get(struct view *view, u32 index, struct view_sample *sample);

/* A waker's stack alone, with its own label for a root. It has no value and no source. */
void view_get_waker(struct view *view, u32 waker, struct view_sample *sample);

/* The name of a task's owner, by the root of the options; one of the view's strings. */
static inline string_id view_owner(const struct view *view, u32 task)
{
	return view->owners.items[task];
}

/* What tells owners apart. The ids are 0 unless the root has them. */
struct owner_key {
	string_id name;
	u32 pid, tid;
};

static inline struct owner_key view_owner_key(const struct view *view, u32 index)
{
	const struct task *task = profile_task(view->profile, index);
	enum view_root by = view->options.by;

	return (struct owner_key){ view_owner(view, index),
				   by == ROOT_PID || by == ROOT_TID ? task->pid : 0,
				   by == ROOT_TID ? task->tid : 0 };
}

static inline const struct label *view_label(const struct view *view, u32 index)
{
	return table_at(&view->labels, index);
}

static inline const char *view_string(const struct view *view, string_id id)
{
	return interned(&view->strings, id);
}

static inline bool view_is_in_microseconds(const struct view *view)
{
	return !strcmp(profile_string(view->profile, view->metric.unit), UNIT_MICROSECONDS);
}

/* The time that one unit of the metric stands for, or 0. */
static inline u64 view_unit_ns(const struct view *view)
{
	return view_is_in_microseconds(view) ? NS_PER_US : view->metric.period_ns;
}

static inline bool label_is_code(const struct label *label)
{
	return label->kind < LABEL_ROOT;
}
