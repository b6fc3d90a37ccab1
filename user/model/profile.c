#include "model/profile.h"

struct profile *profile_create(void)
{
	struct profile *profile = must_calloc(1, sizeof(*profile));

	interner_init(&profile->strings);
	profile->modules = TABLE_OF(struct module, build_id);
	profile->frames = SET_OF(struct frame);
	profile->locations = TABLE_OF(struct location, frame);
	tree_init(&profile->stacks, sizeof(struct stack));
	profile->tasks = SET_OF(struct task);
	profile->samples = TABLE_OF(struct sample, value);

	profile_add_module(profile, (struct module){ 0 });
	profile_add_frame(profile, (struct frame){ 0 });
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
	table_deinit(&profile->samples);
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

void profile_add_sample(struct profile *profile, struct sample sample)
{
	struct sample *sum;

	if (!sample.value)
		return;
	sum = table_insert(&profile->samples, &sample, NULL);
	sum->value += sample.value;
}
