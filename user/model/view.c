#include "model/view.h"

#include <errno.h>
#include <regex.h>

#define READ_AHEAD_SAMPLES 16
#define READ_AHEAD_LEVELS  12

enum match {
	MATCHES_FOCUS = 1,
	MATCHES_IGNORE = 2,
};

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

	view_make_labels(view);

	memset(vec_extend(&view->matches, view->labels.len), 0, view->labels.len);
	view->traits = must_calloc(view->labels.len, sizeof(*view->traits));
	TRY(match_labels(view, options->focus, MATCHES_FOCUS));
	return match_labels(view, options->ignore, MATCHES_IGNORE);
}

static void runs_deinit(struct label_runs *runs)
{
	vec_deinit(&runs->labels);
	vec_deinit(&runs->starts);
	vec_deinit(&runs->only);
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
