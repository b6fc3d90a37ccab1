#include "model/wait_ranking.h"

#include "base/clock.h"
#include "model/culprit.h"
#include "model/traits.h"

/* Of the run, in one function: in all, or in a single wait. */
#define IDLE_SHARE	0.9
#define IDLE_LONE_SHARE 0.5
/* Waits this long on average are felt, and weigh so much more than a swarm of short ones. */
#define STALL_US     10000
#define STALL_WEIGHT 10

/* For each sample of the view. */
struct waiter {
	string_id function; /* none if it is not shown, or not a wait */
	bool contends;
};

/* How a waker ended the sleep. */
struct release {
	string_id function;
	string_id call; /* that a script's function made for it */
};

/* A thread in a function. */
struct stay {
	u32 task;
	string_id function;
	u64 value, longest;
};

struct ranker {
	struct view *view;
	struct waiter *waiters;
	struct release *releases; /* for each waker, once it is needed */
	struct table stays, longest, causes, idle_tasks;
};

/* An interpreter's locks are semaphores, but so are the queues that its library makes of them. */
static bool contends(const struct view *view, const struct view_sample *sample, u32 culprit)
{
	u8 traits = 0;

	for (u32 level = sample->own_depth; level-- > MAX(culprit, 1);) {
		traits |= traits_at(view, sample, level);
		if (view_label(view, sample->labels[level])->language && level != culprit)
			traits &= ~TRAIT_SEMAPHORE;
	}
	return (traits & TRAIT_CONTENDS) ||
	       ((traits & TRAIT_SEMAPHORE) && view_label(view, sample->labels[culprit])->language &&
		!(traits_at(view, sample, culprit) & TRAIT_LIBRARY));
}

static void find_waiters(struct ranker *ranker)
{
	struct view *view = ranker->view;
	struct view_sample sample;

	for (u32 i = 0; i < view_size(view); i++) {
		u32 culprit;

		if (!view_get(view, i, &sample) || !sample.source ||
		    sample.source->state == STATE_RUNNING)
			continue;
		culprit = culprit_level(view, &sample);
		ranker->waiters[i] = (struct waiter){
			view_label(view, sample.labels[culprit])->text,
			sample.source->state == STATE_PREEMPTED || contends(view, &sample, culprit),
		};
	}
}

static void sum_stays(struct ranker *ranker)
{
	const struct profile *profile = ranker->view->profile;

	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct waiter *waiter = &ranker->waiters[view_index_of(ranker->view, i)];
		const struct sample *sample = profile_sample(profile, i);
		struct stay *stay;

		if (!waiter->function || waiter->contends)
			continue;
		stay = table_insert(&ranker->stays,
				    &(struct stay){ sample->task, waiter->function }, NULL);
		stay->value += sample->value;
		stay->longest = MAX(stay->longest, profile_waits(profile, i).longest);
	}
}

static bool is_idle(const struct ranker *ranker, u32 task, const struct waiter *waiter)
{
	const struct stay *stay =
		table_find(&ranker->stays, &(struct stay){ task, waiter->function });
	const struct run_info *info = &ranker->view->profile->info;
	/* Any stall fills a cut that is made to show it. */
	double run = ((double)info->duration_ns + (double)info->cut_off_ns) / NS_PER_US;

	return !waiter->contends && info->duration_ns &&
	       ((double)stay->value >= IDLE_SHARE * run ||
		(double)stay->longest >= IDLE_LONE_SHARE * run);
}

static struct release release_of(struct ranker *ranker, u32 waker)
{
	struct release *release = &ranker->releases[waker];
	struct view *view = ranker->view;
	struct view_sample stack;
	u32 level = 0;

	if (release->function)
		return *release;
	view_get_waker(view, waker, &stack);
	if (profile_waker(view->profile, waker)->kind == WAKER_TASK)
		level = culprit_level(view, &stack);
	release->function = view_label(view, stack.labels[level])->text;
	if (stack.has_script && level + 1 < stack.depth)
		release->call = view_label(view, stack.labels[level + 1])->name;
	return *release;
}

/* A script parks alike for a lock and for a result. Only a lock is let go of as it was passed on.
 */
static u32 cause_of(struct ranker *ranker, u32 waker)
{
	u32 holder = profile_waker(ranker->view->profile, waker)->holder;

	return holder && release_of(ranker, holder).call == release_of(ranker, waker).call ? holder
											   : waker;
}

static void add_to(struct table *table, struct ranked_wait more)
{
	struct ranked_wait *sum = table_insert(table, &more, NULL);

	if (!sum->value || more.waits.longest > sum->waits.longest) {
		sum->waiting_in = more.waiting_in;
		sum->thread = more.thread;
		sum->waker_thread = more.waker_thread;
	}
	sum->value += more.value;
	waits_add(&sum->waits, more.waits);
}

/* A task is one cause for all that it keeps waiting. A timer is the sleeper's own doing. */
static void add_cause(struct ranker *ranker, u32 index, struct ranked_wait wait)
{
	const struct profile *profile = ranker->view->profile;
	u32 cause = cause_of(ranker, index);
	const struct waker *waker = profile_waker(profile, cause);

	wait.waker = release_of(ranker, cause).function;
	wait.waker_kind = waker->kind;
	wait.waker_thread = waker->name;
	wait.waiter = waker->kind == WAKER_TASK ? 0 : wait.waiter;
	add_to(&ranker->causes, wait);
}

static void sum_waits(struct wait_ranking *ranking, struct ranker *ranker)
{
	const struct profile *profile = ranker->view->profile;

	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct waiter *waiter = &ranker->waiters[view_index_of(ranker->view, i)];
		const struct sample *sample = profile_sample(profile, i);
		struct ranked_wait wait = { waiter->function, .value = sample->value,
					    .waits = profile_waits(profile, i),
					    .waiting_in = waiter->function,
					    .thread = profile_task(profile, sample->task)->comm };

		if (!waiter->function)
			continue;
		wait.is_idle = is_idle(ranker, sample->task, waiter);
		waits_add(&ranking->all, wait.waits);
		if (wait.is_idle) {
			table_insert(&ranker->idle_tasks, &sample->task, NULL);
			ranking->idle += sample->value;
		}
		add_to(&ranker->longest, wait);
		if (sample->waker)
			add_cause(ranker, sample->waker, wait);
	}
	ranking->idle_threads = ranker->idle_tasks.len;
}

static int compare_names(const struct ranked_wait *a, const struct ranked_wait *b,
			 const struct view *view)
{
	return strcmp(view_string(view, a->waker), view_string(view, b->waker))
		       ?: strcmp(view_string(view, a->waiter), view_string(view, b->waiter));
}

static int compare_longest(const void *left, const void *right, void *view)
{
	const struct ranked_wait *a = left, *b = right;

	return COMPARE(a->is_idle, b->is_idle)
		       ?: COMPARE(b->waits.longest, a->waits.longest) ?: compare_names(a, b, view);
}

static double weight_of(const struct ranked_wait *cause)
{
	return (double)cause->value *
	       (cause->value / MAX(cause->waits.count, 1) >= STALL_US ? STALL_WEIGHT : 1);
}

static int compare_causes(const void *left, const void *right, void *view)
{
	const struct ranked_wait *a = left, *b = right;
	int order = COMPARE(a->is_idle, b->is_idle)
			    ?: COMPARE(a->waker_kind == WAKER_TIMER, b->waker_kind == WAKER_TIMER);

	return order ?: COMPARE(weight_of(b), weight_of(a)) ?: compare_names(a, b, view);
}

static void ranker_deinit(struct ranker *ranker)
{
	free(ranker->waiters);
	free(ranker->releases);
	table_deinit(&ranker->stays);
	table_deinit(&ranker->longest);
	table_deinit(&ranker->causes);
	table_deinit(&ranker->idle_tasks);
}

void wait_ranking_init(struct wait_ranking *ranking, struct view *view)
{
	CLEANUP(ranker_deinit)
	struct ranker ranker = {
		view,
		.stays = TABLE_OF(struct stay, value),
		.longest = TABLE_OF(struct ranked_wait, value),
		.causes = TABLE_OF(struct ranked_wait, value),
		.idle_tasks = SET_OF(u32),
	};

	*ranking = (struct wait_ranking){ 0 };
	if (!view_is_in_microseconds(view))
		return;
	view_merge_alike(view);
	ranker.waiters = must_calloc(view_size(view), sizeof(*ranker.waiters));
	ranker.releases = must_calloc(view->profile->wakers.len, sizeof(*ranker.releases));
	find_waiters(&ranker);
	sum_stays(&ranker);
	sum_waits(ranking, &ranker);
	table_for_each(struct ranked_wait, wait, &ranker.longest)
		if (wait->waits.longest)
			vec_push(&ranking->longest, *wait);
	table_for_each(struct ranked_wait, cause, &ranker.causes) {
		cause->value -= MIN(cause->waits.for_cpu, cause->value);
		vec_push(&ranking->causes, *cause);
	}
	vec_sort_with(&ranking->longest, compare_longest, view);
	vec_sort_with(&ranking->causes, compare_causes, view);
}

void wait_ranking_deinit(struct wait_ranking *ranking)
{
	vec_deinit(&ranking->longest);
	vec_deinit(&ranking->causes);
}
