#include "model/view.h"

#include <errno.h>
#include <regex.h>

#define READ_AHEAD_SAMPLES 16
#define READ_AHEAD_LEVELS  12

enum match {
	MATCHES_FOCUS = 1,
	MATCHES_IGNORE = 2,
};

static u32 add_label(struct view *view, struct label label)
{
	return table_intern(&view->labels, &label, NULL);
}

static u32 add_plain_label(struct view *view, enum label_kind kind, const char *name,
			   const char *text)
{
	struct label label = { .kind = kind, .name = intern(&view->strings, name) };

	label.text = text ? intern(&view->strings, text) : label.name;
	return add_label(view, label);
}

static const char *string_or(const struct view *view, string_id id, const char *fallback)
{
	return id ? profile_string(view->profile, id) : fallback;
}

static const char *annotation(const struct label *label)
{
	/* flamegraph.pl understands one suffix only. */
	if (label->inlined)
		return "_[i]";
	return label->kind == LABEL_KERNEL ? "_[k]" : label->kind == LABEL_JIT ? "_[j]" : "";
}

/* Before a whole path and a line, a script frame does without the name of its file. */
static string_id frame_text(struct view *view, const struct label *label, const struct frame *frame)
{
	const char *suffix = view->options.annotations ? annotation(label) : "";
	const char *name = view_string(view, label->name);
	const char *file = view_string(view, label->file);
	AUTO_FREE char *text = NULL;

	if (view->options.lines && label->file && label->line)
		text = must_asprintf("%s (%s:%u)%s",
				     label->language ? string_or(view, frame->symbol, name) : name,
				     file, label->line, suffix);
	else if (*suffix)
		text = must_asprintf("%s%s", name, suffix);
	return text ? intern(&view->strings, text) : label->name;
}

static u32 add_frame_label(struct view *view, const struct frame *frame,
			   const struct module *module, enum frame_role role)
{
	bool is_script = is_script_module(module);
	string_id name = view->options.no_demangle && frame->symbol && !is_script ? frame->symbol
										  : frame->name;
	const char *file_name = is_script && frame->file
					? script_file_name(string_or(view, frame->file, ""))
					: basename(string_or(view, module->path, ""));
	struct label label = {
		.name = intern(&view->strings, string_or(view, name, UNKNOWN_NAME)),
		.module = intern(&view->strings, string_or(view, frame->component, file_name)),
		.file = intern(&view->strings, string_or(view, frame->file, "")),
		.line = frame->line,
		.kind = (u8)module->kind,
		.inlined = frame->inlined_into != 0,
		.unnamed = !frame->symbol && !frame->inlined_into,
		.language = is_script ? module->language : LANGUAGE_NONE,
		.role = role,
	};

	label.text = frame_text(view, &label, frame);
	return add_label(view, label);
}

static void end_run(struct label_runs *runs)
{
	if (runs->starts.len)
		vec_push(&runs->only, runs->labels.len == vec_last(&runs->starts) + 1
					      ? vec_last(&runs->labels)
					      : TABLE_NONE);
	vec_push(&runs->starts, (u32)runs->labels.len);
}

static void runs_deinit(struct label_runs *runs)
{
	vec_deinit(&runs->labels);
	vec_deinit(&runs->starts);
	vec_deinit(&runs->only);
}

static void label_locations(struct view *view)
{
	const struct profile *profile = view->profile;
	struct label_runs *runs = &view->of_location;

	end_run(runs);
	table_for_each(const struct location, location, &profile->locations) {
		const struct module *module = profile_module(profile, location->module);
		enum frame_role role =
			view->has_scripts ? role_of_location(profile, runs->only.len) : ROLE_NATIVE;
		u32 index = location->frame;

		do {
			const struct frame *frame = profile_frame(profile, index);

			index = frame->inlined_into;
			if (!index || !view->options.no_inline)
				vec_push(&runs->labels, add_frame_label(view, frame, module, role));
		} while (index);
		end_run(runs);
	}
}

static u32 add_task_label(struct view *view, const struct task *task)
{
	const char *comm = string_or(view, task->comm, "[unnamed]");
	AUTO_FREE char *text = NULL;

	if (!task_has_pid(task))
		text = NULL;
	else if (view->options.by == ROOT_PID)
		text = must_asprintf("%s-%u", comm, task->pid);
	else if (view->options.by == ROOT_TID)
		text = must_asprintf("%s-%u/%u", comm, task->pid, task->tid);
	else if (view->options.by == ROOT_BCC)
		text = must_asprintf("%s (%u)", comm, task->pid);
	return add_plain_label(view, LABEL_ROOT, comm, text);
}

static string_id add_owner(struct view *view, const struct task *task)
{
	enum view_root by = view->options.by;
	char *name = owner_name(view->profile, task, by);
	string_id id;

	if (!name && root_groups_processes(by) && by != ROOT_CGROUP)
		name = must_asprintf("[no %s]", root_facts(by)->option);
	id = intern(&view->strings, name ?: "");
	free(name);
	return id;
}

static void label_tasks(struct view *view)
{
	struct label_runs *runs = &view->of_task;
	enum view_root by = view->options.by;

	end_run(runs);
	table_for_each(const struct task, task, &view->profile->tasks) {
		string_id owner = add_owner(view, task);

		vec_push(&view->owners, owner);
		if (by != ROOT_PROCESS)
			vec_push(&runs->labels, add_task_label(view, task));
		if (by == ROOT_PROCESS || root_groups_processes(by))
			vec_push(&runs->labels,
				 add_plain_label(view, LABEL_ROOT,
						 owner ? view_string(view, owner) : UNKNOWN_NAME,
						 NULL));
		end_run(runs);
	}
}

static void label_wakers(struct view *view)
{
	vec_push(&view->of_waker, TABLE_NONE);
	for (u32 i = 1; i < view->profile->wakers.len; i++) {
		AUTO_FREE char *text = must_asprintf(
			WAKER_PREFIX "%s]",
			string_or(view, profile_waker(view->profile, i)->name, "[unnamed]"));

		vec_push(&view->of_waker, add_plain_label(view, LABEL_WAKER, text, NULL));
	}
}

static struct error *compile(regex_t *regex, const char *pattern)
{
	int code = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (!code)
		return NULL;
	if (code == REG_ESPACE)
		out_of_memory();
	regerror(code, regex, reason, sizeof(reason));
	return error_usage("'%s' is not a regular expression (%s); write it as for grep -E",
			   pattern, reason);
}

struct error *view_check_pattern(const char *pattern)
{
	regex_t regex;

	TRY(compile(&regex, pattern));
	regfree(&regex);
	return NULL;
}

static bool is_match(const regex_t *regex, const char *text)
{
	errno = 0;
	if (!regexec(regex, text, 0, NULL, 0))
		return true;
	/* glibc reports every failure as no match. */
	if (errno == ENOMEM)
		out_of_memory();
	return false;
}

static struct error *match_labels(struct view *view, const char *pattern, enum match match)
{
	regex_t regex;

	if (!pattern)
		return NULL;
	TRY(compile(&regex, pattern));
	for (u32 i = 0; i < view->labels.len; i++) {
		const struct label *label = view_label(view, i);

		if (is_match(&regex, view_string(view, label->text)) ||
		    (label->name != label->text &&
		     is_match(&regex, view_string(view, label->name))))
			view->matches.items[i] |= match;
	}
	regfree(&regex);
	return NULL;
}

const char *view_process_partly_matched(const struct profile *profile, const char *pattern)
{
	AUTO_FREE char *whole = must_asprintf("^(%s)$", pattern);
	const char *found = NULL;
	regex_t exact, anywhere;

	if (regcomp(&exact, whole, REG_EXTENDED | REG_NOSUB))
		return NULL;
	if (!regcomp(&anywhere, pattern, REG_EXTENDED | REG_NOSUB)) {
		table_for_each(const struct task, task, &profile->tasks)
			if (!found && task->process && task->process != task->comm &&
			    is_match(&exact, profile_string(profile, task->process)) &&
			    !is_match(&anywhere, profile_string(profile, task->comm)))
				found = profile_string(profile, task->process);
		regfree(&anywhere);
	}
	regfree(&exact);
	return found;
}

static struct error *no_such_metric(const struct profile *profile, const char *wanted)
{
	AUTO_FREE char *names = must_strdup("");

	vec_for_each(metric, &profile->metrics) {
		AUTO_FREE char *before = names;

		names = must_asprintf("%s%s%s", before, *before ? " or " : "",
				      profile_string(profile, metric->name));
	}
	return error_usage("the profile has no metric '%s'; choose %s", wanted, names);
}

static bool is_called(const struct profile *profile, const struct metric *metric, const char *name,
		      bool exactly)
{
	if (exactly)
		return !strcmp(name, profile_string(profile, metric->name));
	return metric_is_cpu_samples(profile, metric) && is_name_of_cpu_samples(name);
}

static struct error *choose_metric(struct view *view)
{
	const struct profile *profile = view->profile;
	const char *wanted = view->options.metric;

	for (int exactly = 1; exactly >= 0; exactly--) {
		vec_for_each(metric, &profile->metrics) {
			if (wanted && !is_called(profile, metric, wanted, exactly))
				continue;
			view->metric = *metric;
			view->metric_index = (u32)(metric - profile->metrics.items);
			return NULL;
		}
	}
	if (!wanted)
		return NULL;
	return no_such_metric(profile, wanted);
}

struct error *view_init(struct view *view, const struct profile *profile,
			const struct view_options *options)
{
	*view = (struct view){
		.profile = profile,
		.options = *options,
		.labels = SET_OF(struct label),
		.samples = (const struct sample *)profile->samples.entries,
		.sample_count = profile->samples.len,
		.has_scripts = has_script_frames(profile),
	};
	interner_init(&view->strings);
	TRY(choose_metric(view));

	view->incomplete = add_plain_label(view, LABEL_MARKER, INCOMPLETE_NAME, NULL);
	view->truncated = add_plain_label(view, LABEL_MARKER, TRUNCATED_NAME, NULL);
	view->sleeping = add_plain_label(view, LABEL_MARKER, SLEEPING_NAME, NULL);
	view->preempted = add_plain_label(view, LABEL_MARKER, PREEMPTED_NAME, NULL);
	view->delimiter = add_plain_label(view, LABEL_DELIMITER, "-", NULL);
	view->lost = add_plain_label(view, LABEL_LOST, LOST_NAME, NULL);
	label_locations(view);
	label_tasks(view);
	label_wakers(view);

	memset(vec_extend(&view->matches, view->labels.len), 0, view->labels.len);
	view->traits = must_calloc(view->labels.len, sizeof(*view->traits));
	TRY(match_labels(view, options->focus, MATCHES_FOCUS));
	return match_labels(view, options->ignore, MATCHES_IGNORE);
}

void view_deinit(struct view *view)
{
	interner_deinit(&view->strings);
	table_deinit(&view->labels);
	runs_deinit(&view->of_location);
	runs_deinit(&view->of_task);
	vec_deinit(&view->of_waker);
	vec_deinit(&view->owners);
	free(view->merged);
	free(view->merged_into);
	vec_deinit(&view->matches);
	free(view->traits);
	vec_deinit(&view->path);
	vec_deinit(&view->chosen.locations);
}

static void push_run(struct view *view, const struct label_runs *runs, u32 index)
{
	u32 start = runs->starts.items[index], count = runs->starts.items[index + 1] - start;
	u32 *labels = vec_extend(&view->path, count);

	for (u32 i = 0; i < count; i++)
		labels[i] = runs->labels.items[start + i];
}

static void push_stack(struct view *view, u32 index)
{
	const struct stack *stacks = profile_stack(view->profile, 0);
	const u32 *only = view->of_location.only.items;

	for (; index; index = stacks[index].callers) {
		u32 label = only[stacks[index].location];

		if (label != TABLE_NONE)
			vec_push(&view->path, label);
		else
			push_run(view, &view->of_location, stacks[index].location);
	}
}

static void push_user_stack(struct view *view, u32 index)
{
	if (!view->has_scripts)
		push_stack(view, index);
	vec_for_each(location, &view->chosen.locations)
		push_run(view, &view->of_location, *location);
}

static bool is_whole(const struct view *view, enum stack_ending ending)
{
	return view->options.no_user_stacks || view->chosen.is_only_script || ending == STACK_WHOLE;
}

/* Leaf first, because that is the way stacks are linked. */
static void push_stacks(struct view *view, u32 user_stack, u32 kernel_stack,
			enum stack_ending ending)
{
	const struct view_options *options = &view->options;
	u32 kernel = options->no_kernel_stacks ? 0 : kernel_stack;
	u32 user = options->no_user_stacks ? 0 : user_stack;

	if (view->has_scripts)
		choose_frames(view->profile, user, options->frames, &view->chosen);
	if (view->chosen.is_only_script)
		kernel = 0;
	push_stack(view, kernel);
	if (options->delimited && kernel && user)
		vec_push(&view->path, view->delimiter);
	push_user_stack(view, user);
	if (!is_whole(view, ending))
		vec_push(&view->path,
			 ending == STACK_TRUNCATED ? view->truncated : view->incomplete);
}

static void push_waker(struct view *view, u32 index)
{
	const struct waker *waker = profile_waker(view->profile, index);

	push_stacks(view, waker->user_stack, waker->kernel_stack, waker->ending);
	vec_push(&view->path, view->of_waker.items[index]);
}

static void push_sample(struct view *view, const struct sample *sample)
{
	if (sample->state != STATE_RUNNING)
		vec_push(&view->path,
			 sample->state == STATE_SLEEPING ? view->sleeping : view->preempted);
	push_stacks(view, sample->user_stack, sample->kernel_stack, sample->ending);
	push_run(view, &view->of_task, sample->task);
}

static void reverse(u32_vec *path)
{
	for (u32 *low = path->items, *high = &vec_last(path); low < high; low++, high--) {
		u32 swapped = *low;

		*low = *high;
		*high = swapped;
	}
}

static bool passes_patterns(const struct view *view)
{
	u8 matches = view->options.focus ? 0 : MATCHES_FOCUS;

	if (view->options.focus || view->options.ignore) {
		vec_for_each(label, &view->path)
			matches |= view->matches.items[*label];
	}
	return matches == MATCHES_FOCUS;
}

/*
 * A stack's innermost nodes are rare ones, and each is a cache miss that waits for the last.
 * Walking the stacks of the next samples side by side lets those misses overlap.
 */
static void read_ahead(const struct view *view, u32 first)
{
	const struct profile *profile = view->profile;
	u32 stacks[READ_AHEAD_SAMPLES], count = MIN(ARRAY_SIZE(stacks), view->sample_count - first);

	for (u32 i = 0; i < count; i++) {
		stacks[i] = view->samples[first + i].user_stack;
		__builtin_prefetch(profile_stack(profile, stacks[i]));
	}
	for (u32 level = 0; level < READ_AHEAD_LEVELS; level++) {
		for (u32 i = 0; i < count; i++) {
			const struct stack *stack = profile_stack(profile, stacks[i]);

			if (!stacks[i])
				continue;
			stacks[i] = stack->callers;
			__builtin_prefetch(profile_stack(profile, stack->callers));
			__builtin_prefetch(&view->of_location.only.items[stack->location]);
		}
	}
}

bool view_get(struct view *view, u32 index, struct view_sample *sample)
{
	const struct sample *source = index < view->sample_count ? &view->samples[index] : NULL;
	bool is_of_metric = source && source->metric == view->metric_index;
	size_t of_waker;

	if (source && index % READ_AHEAD_SAMPLES == 0)
		read_ahead(view, index);
	view->path.len = 0;
	if (is_of_metric && source->waker)
		push_waker(view, source->waker);
	of_waker = view->path.len;
	if (is_of_metric)
		push_sample(view, source);
	else if (!source && view->metric.lost)
		vec_push(&view->path, view->lost);
	if (!view->path.len || !passes_patterns(view))
		return false;
	reverse(&view->path);
	*sample = (struct view_sample){
		.labels = view->path.items,
		.depth = (u32)view->path.len,
		.own_depth = (u32)(view->path.len - of_waker),
		.has_script = source && view->chosen.has_script,
		.is_whole = source && is_whole(view, source->ending) && !view->chosen.has_gap,
		.value = source ? source->value : view->metric.lost,
		.source = source,
	};
	return true;
}

void view_get_waker(struct view *view, u32 waker, struct view_sample *sample)
{
	view->path.len = 0;
	push_waker(view, waker);
	reverse(&view->path);
	*sample = (struct view_sample){ view->path.items, (u32)view->path.len, (u32)view->path.len,
					view->chosen.has_script };
}
