#include "model/profile.h"

#include "model/pid_sets.h"

struct profile *profile_create(void)
{
	struct profile *profile = must_calloc(1, sizeof(*profile));

	interner_init(&profile->strings);
	profile->modules = TABLE_OF(struct module, build_id);
	profile->frames = SET_OF(struct frame);
	profile->locations = TABLE_OF(struct location, frame);
	tree_init(&profile->stacks, sizeof(struct stack));
	profile->tasks = SET_OF(struct task);
	profile->pooled_pids = PID_SETS;
	profile->wakers = SET_OF(struct waker);
	profile->samples = TABLE_OF(struct sample, value);

	profile_add_module(profile, (struct module){ 0 });
	profile_add_frame(profile, (struct frame){ 0 });
	profile_add_waker(profile, (struct waker){ 0 });
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	interner_deinit(&profile->strings);
	table_deinit(&profile->modules);
	table_deinit(&profile->frames);
	table_deinit(&profile->locations);
	tree_deinit(&profile->stacks);
	table_deinit(&profile->tasks);
	table_deinit(&profile->pooled_pids);
	table_deinit(&profile->wakers);
	table_deinit(&profile->samples);
	vec_deinit(&profile->waits);
	vec_deinit(&profile->metrics);
	free(profile);
}

void profile_shrink(struct profile *profile)
{
	tree_shrink(&profile->stacks);
}

u64 profile_recorded(const struct profile *profile, u32 metric)
{
	u64 sum = profile->metrics.len ? profile->metrics.items[metric].lost : 0;

	table_for_each(const struct sample, sample, &profile->samples) {
		if (sample->metric == metric)
			sum += sample->value;
	}
	return sum;
}

bool metric_is_cpu_samples(const struct profile *profile, const struct metric *metric)
{
	return !strcmp(profile_string(profile, metric->name), CPU_METRIC) &&
	       !strcmp(profile_string(profile, metric->unit), UNIT_SAMPLES);
}

/* Interns @entry, and keeps the members after its key if it is new. */
static u32 add(struct table *table, const void *entry)
{
	bool added;
	u32 index = table_intern(table, entry, &added);

	if (added)
		memcpy(table_at(table, index), entry, table->entry_size);
	return index;
}

u32 profile_add_module(struct profile *profile, struct module module)
{
	u32 index = add(&profile->modules, &module);

	/* Not every part of a sum has found out. */
	if (module.language)
		profile_module(profile, index)->language = module.language;
	return index;
}

u32 profile_script_module(struct profile *profile, enum language language)
{
	string_id path = profile_intern(profile, language_facts(language)->module);

	return profile_add_module(profile, (struct module){ path, CODE_JIT, .language = language });
}

u32 profile_add_frame(struct profile *profile, struct frame frame)
{
	return table_intern(&profile->frames, &frame, NULL);
}

u32 profile_add_location(struct profile *profile, struct location location)
{
	return add(&profile->locations, &location);
}

u32 profile_add_stack(struct profile *profile, u32 callers, u32 location)
{
	return tree_child(&profile->stacks, callers, location, NULL);
}

u32 profile_add_task(struct profile *profile, struct task task)
{
	return table_intern(&profile->tasks, &task, NULL);
}

u32 profile_add_waker(struct profile *profile, struct waker waker)
{
	return table_intern(&profile->wakers, &waker, NULL);
}

void profile_add_sample(struct profile *profile, struct sample sample)
{
	profile_add_waits(profile, sample, (struct waits){ 0 });
}

void profile_add_waits(struct profile *profile, struct sample sample, struct waits waits)
{
	u32 index;

	if (!sample.value)
		return;
	index = table_intern(&profile->samples, &sample, NULL);
	((struct sample *)table_at(&profile->samples, index))->value += sample.value;
	if (!waits.longest)
		return;
	while (profile->waits.len <= index)
		vec_push(&profile->waits, { 0 });
	waits_add(&profile->waits.items[index], waits);
}

void waits_add(struct waits *sum, struct waits more)
{
	sum->count += more.count;
	sum->for_cpu += more.for_cpu;
	if (more.longest > sum->longest) {
		sum->longest = more.longest;
		sum->longest_start_ns = more.longest_start_ns;
	}
}

void profile_redo_samples(struct profile *profile, sample_adder *add_again, void *context)
{
	struct profile old = { .samples = profile->samples, .waits = profile->waits };

	profile->samples = TABLE_OF(struct sample, value);
	memset(&profile->waits, 0, sizeof(profile->waits));
	for (u32 i = 0; i < old.samples.len; i++)
		add_again(context, profile, *profile_sample(&old, i), profile_waits(&old, i));
	table_deinit(&old.samples);
	vec_deinit(&old.waits);
}
