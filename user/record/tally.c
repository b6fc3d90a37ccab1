#include "record/tally.h"

#include <signal.h>

struct known_id {
	u64 id;
	u32 index;
};

struct module_naming {
	struct naming naming;
	struct tally *tally;
	u32 module;
	u32_vec locations;
};

struct tally *tally_create(u32 epoch)
{
	struct tally *tally = must_calloc(1, sizeof(*tally));
	struct profile *profile = profile_create();

	tally->profile = profile;
	tally->epoch = epoch;
	tally->ids = TABLE_OF(struct known_id, index);
	tally->failures = TABLE_OF(struct walk_failure, samples);
	tally->kernel_module = profile_add_module(
		profile, (struct module){ profile_intern(profile, KERNEL_MODULE), CODE_KERNEL });
	while (tally->modules.len < profile->modules.len)
		vec_push(&tally->modules, { 0 });
	return tally;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	vec_for_each(module, &tally->modules) {
		if (module->binary && module->unnamed.len)
			module->binary->busy--;
		binary_put(module->binary);
		vec_deinit(&module->unnamed);
	}
	vec_deinit(&tally->modules);
	table_deinit(&tally->ids);
	table_deinit(&tally->failures);
	profile_destroy(tally->profile);
	free(tally);
}

static u32 index_of(const struct tally *tally, u64 id)
{
	const struct known_id *known = table_find(&tally->ids, &id);

	return known ? known->index : TABLE_NONE;
}

static void learn(struct tally *tally, u64 id, u32 index)
{
	((struct known_id *)table_insert(&tally->ids, &id, NULL))->index = index;
}

bool tally_knows(const struct tally *tally, u64 id)
{
	return index_of(tally, id) != TABLE_NONE;
}

void tally_learn_task(struct tally *tally, u64 id, const struct task_identity *identity,
		      const char *cgroup)
{
	struct interner *strings = &tally->profile->strings;
	struct task task = {
		.comm = intern_n(strings, identity->comm, COMM_SIZE),
		.process = intern_n(strings, identity->process_comm, COMM_SIZE),
		.cgroup = intern(strings, cgroup),
		.pid = identity->pid,
		.tid = identity->tid,
	};

	learn(tally, id, profile_add_task(tally->profile, task));
}

static u32 module_of(struct tally *tally, struct binary *binary)
{
	/* The kernel's ids are odd, which leaves the even ones for binaries. */
	u64 id = (u64)binary->serial << 1;
	u32 index = index_of(tally, id);

	if (index != TABLE_NONE)
		return index;
	index = profile_add_module(
		tally->profile, (struct module){
					.path = profile_intern(tally->profile, binary->path),
					.kind = binary->kind == BINARY_JIT ? CODE_JIT : CODE_USER,
					.instance = binary->serial,
				});
	vec_push(&tally->modules, { binary_get(binary) });
	learn(tally, id, index);
	return index;
}

void tally_learn_code(struct tally *tally, u64 id, struct binary *binary)
{
	learn(tally, id, module_of(tally, binary));
}

static u32 call(struct tally *tally, u32 callers, u32 module_index, u64 address)
{
	struct tally_module *module = &tally->modules.items[module_index];
	u32 known = tally->profile->locations.len;
	u32 location =
		profile_add_location(tally->profile, (struct location){ address, module_index });

	if (location == known) {
		if (module->binary && !module->unnamed.len)
			module->binary->busy++;
		vec_push(&module->unnamed, location);
	}
	return profile_add_stack(tally->profile, callers, location);
}

/* The stack of @frames from the root down to number @first. */
static u32 user_stack(struct tally *tally, const struct code_address *frames, size_t count,
		      size_t first)
{
	const struct binary *binary = NULL;
	u32 stack = 0, module = 0;

	for (size_t i = count; i-- > first;) {
		if (frames[i].binary != binary)
			module = module_of(tally, frames[i].binary);
		binary = frames[i].binary;
		stack = call(tally, stack, module, frames[i].offset);
	}
	return stack;
}

void tally_learn_user_callers(struct tally *tally, u64 id, const struct code_address *frames,
			      size_t count)
{
	learn(tally, id, user_stack(tally, frames, count, 1));
}

void tally_learn_kernel_callers(struct tally *tally, u64 id, const u64 *frames, size_t count)
{
	u32 stack = 0;

	/* These are return addresses; the call is the instruction before. */
	for (size_t i = count; i-- > 1;)
		stack = call(tally, stack, tally->kernel_module, frames[i] - 1);
	learn(tally, id, stack);
}

static void note_failure(struct tally *tally, u32 stack, enum walk_end end, u64 weight)
{
	struct walk_failure key = { .end = end }, *failure;

	for (; stack; stack = profile_stack(tally->profile, stack)->callers)
		key.module = profile_location(tally->profile,
					      profile_stack(tally->profile, stack)->location)
				     ->module;
	failure = table_insert(&tally->failures, &key, NULL);
	failure->samples += weight;
}

static void add_sample(struct tally *tally, const struct count_key *key, u64 weight, u32 user,
		       enum walk_end end)
{
	u32 kernel_callers = key->kernel_callers ? index_of(tally, key->kernel_callers) : 0;
	struct sample sample = { index_of(tally, key->task), user, .value = weight };

	if (sample.task == TABLE_NONE || user == TABLE_NONE || kernel_callers == TABLE_NONE) {
		tally->orphans += weight;
		return;
	}
	if (key->kernel_callers)
		sample.kernel_stack =
			call(tally, kernel_callers, tally->kernel_module, key->kernel_leaf);
	if (end != WALK_WHOLE) {
		sample.ending = end == WALK_TRUNCATED ? STACK_TRUNCATED : STACK_INCOMPLETE;
		note_failure(tally, user, end, weight);
	} else if (user) {
		tally->whole_stacks += weight;
	}
	profile_add_sample(tally->profile, sample);
}

void tally_count(struct tally *tally, const struct count_key *key, u64 weight)
{
	u32 stack = 0;

	if (key->user_leaf_code) {
		u32 callers = index_of(tally, key->user_callers);
		u32 module = index_of(tally, key->user_leaf_code);

		stack = callers == TABLE_NONE || module == TABLE_NONE
				? TABLE_NONE
				: call(tally, callers, module, key->user_leaf_offset);
	}
	add_sample(tally, key, weight, stack, key->walk_end);
}

void tally_count_walk(struct tally *tally, const struct count_key *key, u64 weight,
		      const struct code_address *frames, size_t count, enum walk_end end)
{
	add_sample(tally, key, weight, user_stack(tally, frames, count, 0), end);
}

static u32 add_frame(struct profile *profile, const struct named_frame *named, u32 inlined_into)
{
	return profile_add_frame(profile,
				 (struct frame){
					 .name = profile_intern(profile, named->name),
					 .symbol = profile_intern(profile, named->linkage_name),
					 .file = profile_intern(profile, named->file),
					 .line = named->line,
					 .inlined_into = inlined_into,
					 .component = profile_intern(profile, named->component),
				 });
}

static void take_names(struct naming *naming)
{
	AUTO_FREE struct module_naming *job = container_of(naming, struct module_naming, naming);
	struct profile *profile = job->tally->profile;
	const u32 *next_location = job->locations.items;
	struct location *location = NULL;

	vec_for_each(named, &naming->names.frames) {
		if (!location || !named->inlined)
			location = profile_location(profile, *next_location++);
		location->frame = add_frame(profile, named, location->frame);
	}
	if (naming->names.build_id)
		profile_module(profile, job->module)->build_id =
			profile_intern(profile, naming->names.build_id);
	if (naming->binary)
		naming->binary->busy--;
	job->tally->modules.items[job->module].namings--;
	job->tally->unfinished--;
	names_deinit(&naming->names);
	vec_deinit(&naming->addresses);
	vec_deinit(&job->locations);
}

static bool is_live_jit(const struct binary *binary)
{
	return binary && binary->kind == BINARY_JIT && !kill((pid_t)binary->jit.pid, 0);
}

static void submit_naming(struct tally *tally, struct symbolizer *symbolizer, u32 index,
			  u32_vec locations)
{
	struct module_naming *job = must_calloc(1, sizeof(*job));

	*job = (struct module_naming){
		.naming = { .binary = tally->modules.items[index].binary, .done = take_names },
		.tally = tally,
		.module = index,
		.locations = locations,
	};
	vec_for_each(location, &locations)
		vec_push(&job->naming.addresses,
			 profile_location(tally->profile, *location)->address);
	tally->modules.items[index].namings++;
	tally->unfinished++;
	symbolizer_submit(symbolizer, &job->naming);
}

void tally_name_locations(struct tally *tally, struct symbolizer *symbolizer, bool last)
{
	for (u32 i = 0; i < tally->modules.len; i++) {
		struct tally_module *module = &tally->modules.items[i];

		if (!module->unnamed.len)
			continue;
		if (last || !is_live_jit(module->binary)) {
			/* The job takes over the list, and with it the binary's being busy. */
			submit_naming(tally, symbolizer, i, module->unnamed);
			module->unnamed = (u32_vec){ 0 };
		} else if (!module->namings) {
			module->binary->busy++;
			submit_naming(tally, symbolizer, i, (u32_vec){ 0 });
		}
	}
}
