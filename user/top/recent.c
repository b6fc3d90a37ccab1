#include "top/recent.h"

#include "base/task.h"
#include "model/sum.h"

/* A lone sample lasts for seven intervals. */
#define FAINTEST (RECENT_ONE / 16)
/* By now a task's samples have had four fifths of their say, so short lives count fairly. */
#define INTERVALS_AFTER_DEATH 4
/* A sum of this size is not carried over. */
#define MAX_ENTRIES (1U << 20)

struct sighting {
	u32 pid, tid;
	u64 interval; /* the last in which the task was sampled */
};

void recent_init(struct recent *recent)
{
	*recent = (struct recent){
		.sum = profile_create(),
		.sightings = TABLE_OF(struct sighting, interval),
	};
}

void recent_deinit(struct recent *recent)
{
	profile_destroy(recent->sum);
	vec_deinit(&recent->totals);
	table_deinit(&recent->sightings);
}

static u64 fade(u64 value)
{
	return value - value / 3;
}

/* A zombie is dead too. Idle tasks have no entry in /proc, and never die. */
static bool is_alive(const struct task *task)
{
	return !task->pid || task_lives(task->tid ?: task->pid, UNTIL_THREAD_EXITS);
}

static void note_sighting(struct table *sightings, const struct task *task, u64 interval)
{
	struct sighting key = { task->pid, task->tid };

	((struct sighting *)table_insert(sightings, &key, NULL))->interval = interval;
}

/* Leaves a sighting for just those tasks whose samples stay. */
static void update_sightings(struct recent *recent, const struct profile *interval)
{
	struct table staying = TABLE_OF(struct sighting, interval);

	table_for_each(struct task, task, &interval->tasks)
		note_sighting(&staying, task, recent->intervals);
	table_for_each(struct task, task, &recent->sum->tasks) {
		struct sighting key = { task->pid, task->tid };
		const struct sighting *last = table_find(&recent->sightings, &key);

		if (!table_find(&staying, &key) &&
		    (recent->intervals - last->interval < INTERVALS_AFTER_DEATH || is_alive(task)))
			note_sighting(&staying, task, last->interval);
	}
	table_deinit(&recent->sightings);
	recent->sightings = staying;
}

static u64 weigh_old(void *sightings, const struct profile *profile, const struct sample *sample)
{
	const struct task *task = profile_task(profile, sample->task);
	struct sighting key = { task->pid, task->tid };
	u64 value = fade(sample->value);

	return value >= FAINTEST && table_find(sightings, &key) ? value : 0;
}

static u64 weigh_new(void *context, const struct profile *profile __attribute__((unused)),
		     const struct sample *sample)
{
	struct recent *recent = context;

	recent->totals.items[sample->metric].kept += sample->value;
	return sample->value * RECENT_ONE;
}

static void fade_sum(struct recent *recent)
{
	struct profile *old = recent->sum;

	recent->sum = profile_create();
	if (profile_entries(old) < MAX_ENTRIES) {
		old->info.duration_ns = fade(old->info.duration_ns);
		sum_add_profile(recent->sum, old, weigh_old, &recent->sightings);
	}
	profile_destroy(old);
}

void recent_add(struct recent *recent, const struct profile *interval)
{
	struct run_info *info;

	recent->intervals++;
	recent->elapsed_ns += interval->info.duration_ns;
	while (recent->totals.len < interval->metrics.len)
		vec_push(&recent->totals, { 0 });
	update_sightings(recent, interval);
	fade_sum(recent);
	sum_add_profile(recent->sum, interval, weigh_new, recent);

	/* Losses do not fade, so they are kept apart. */
	for (size_t i = 0; i < interval->metrics.len; i++) {
		recent->totals.items[i].lost += interval->metrics.items[i].lost;
		recent->sum->metrics.items[i].lost = 0;
	}
	info = &recent->sum->info;
	info->start_ns = interval->info.start_ns + interval->info.duration_ns - info->duration_ns;
}

void recent_reset(struct recent *recent)
{
	/* With no task left to stay, only the metrics and the description do. */
	table_deinit(&recent->sightings);
	fade_sum(recent);
	recent->sum->info.duration_ns = recent->elapsed_ns = 0;
	recent->sum->info.why_empty = 0;
	vec_for_each(total, &recent->totals)
		*total = (struct metric_total){ 0 };
}

struct extraction {
	const bool *chosen;
	u64 *remainders; /* for each metric */
};

/* Fractions pass to the next sample, so that many faint ones keep their share. */
static u64 weigh_whole(void *context, const struct profile *profile, const struct sample *sample)
{
	struct extraction *extraction = context;
	const struct sample *first = table_at(&profile->samples, 0);
	u64 value = extraction->remainders[sample->metric] + sample->value;

	if (!extraction->chosen[sample - first])
		return 0;
	extraction->remainders[sample->metric] = value % RECENT_ONE;
	return value / RECENT_ONE;
}

struct profile *recent_extract(const struct recent *recent, const bool *chosen)
{
	AUTO_FREE u64 *remainders = must_calloc(recent->sum->metrics.len, sizeof(u64));
	struct profile *profile = profile_create();

	sum_add_profile(profile, recent->sum, weigh_whole,
			&(struct extraction){ chosen, remainders });
	return profile;
}
