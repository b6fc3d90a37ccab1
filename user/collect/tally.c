#include "collect/tally.h"

#include "base/task.h"

struct known_id {
	u64 id;
	u32 index;
};

/* With the profile, whose modules are not all code that we hold. */
static void keep_in_step(struct tally *tally)
{
	while (tally->modules.len < tally->profile->modules.len)
		vec_push(&tally->modules, { 0 });
}

struct tally *tally_create(u32 epoch, u64 step_ns)
{
	struct tally *tally = must_calloc(1, sizeof(*tally));
	struct profile *profile = profile_create();

	tally->profile = profile;
	tally->epoch = epoch;
	tally->step_ns = step_ns;
	tally->opened_ns = kernel_clock_ns();
	tally->dated_limit = MAX_DATED_SAMPLES;
	for (int kind = 0; kind < ID_KINDS; kind++)
		tally->ids[kind] = TABLE_OF(struct known_id, index);
	tally->waits = TABLE_OF(struct known_wait, placement);
	tally->failures = TABLE_OF(struct walk_failure, samples);
	reused_text_init(&tally->reused_text);
	script_stacks_init(&tally->scripts, profile);
	tally->kernel_module = profile_add_module(
		profile, (struct module){ profile_intern(profile, KERNEL_MODULE), CODE_KERNEL });
	keep_in_step(tally);
	return tally;
}

void tally_destroy(struct tally *tally)
{
	if (!tally)
		return;
	vec_for_each(module, &tally->modules) {
		if (module->unnamed.len)
			code_release(module->code);
		if (module->dated.len)
			code_release(module->code);
		code_put(module->code);
		vec_deinit(&module->dated);
		vec_deinit(&module->unnamed);
	}
	vec_deinit(&tally->modules);
	for (int kind = 0; kind < ID_KINDS; kind++)
		table_deinit(&tally->ids[kind]);
	table_for_each(struct known_wait, wait, &tally->waits)
		vec_deinit(&wait->charged);
	table_deinit(&tally->waits);
	table_deinit(&tally->failures);
	reused_text_deinit(&tally->reused_text);
	script_stacks_deinit(&tally->scripts);
	profile_destroy(tally->profile);
	free(tally);
}

static u32 index_of(const struct tally *tally, enum id_kind kind, u64 id)
{
	const struct known_id *known = table_find(&tally->ids[kind], &id);

	return known ? known->index : TABLE_NONE;
}

static void learn(struct tally *tally, enum id_kind kind, u64 id, u32 index)
{
	((struct known_id *)table_insert(&tally->ids[kind], &id, NULL))->index = index;
}

bool tally_knows(const struct tally *tally, enum id_kind kind, u64 id)
{
	return index_of(tally, kind, id) != TABLE_NONE;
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

	learn(tally, ID_TASK, id, profile_add_task(tally->profile, task));
}

static u32 module_of(struct tally *tally, struct code *code)
{
	u32 index = index_of(tally, ID_CODE, own_code_id(code));
	const struct binary *binary = binary_of(code);

	if (index != TABLE_NONE)
		return index;
	index = profile_add_module(
		tally->profile,
		(struct module){
			.path = profile_intern(tally->profile, binary ? binary->path : JIT_MODULE),
			.kind = binary ? CODE_USER : CODE_JIT,
			.instance = code->serial,
		});
	keep_in_step(tally);
	tally->modules.items[index].code = code_get(code);
	learn(tally, ID_CODE, own_code_id(code), index);
	return index;
}

void tally_learn_code(struct tally *tally, u64 id, struct code *code)
{
	u32 module = module_of(tally, code);

	if (binary_of(code))
		profile_module(tally->profile, module)->language =
			binary_of(code)->runtime.language;
	tally->has_dated_code |= code_has_times(code);
	learn(tally, ID_CODE, id, module);
}

u32 tally_add_frame(struct tally *tally, const struct named_frame *named, u32 inlined_into)
{
	struct profile *profile = tally->profile;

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

static u32 call(struct tally *tally, u32 callers, u32 module_index, u64 address)
{
	struct tally_module *module = &tally->modules.items[module_index];
	u32 known = tally->profile->locations.len;
	u32 location =
		profile_add_location(tally->profile, (struct location){ address, module_index });

	if (location == known) {
		if (!module->unnamed.len)
			code_hold(module->code);
		vec_push(&module->unnamed, location);
	}
	return profile_add_stack(tally->profile, callers, location);
}

/* The stack of @frames from the root down to number @first; TABLE_NONE if one's code is unknown. */
static u32 user_stack(struct tally *tally, const struct raw_frame *frames, size_t count,
		      size_t first)
{
	u32 stack = 0, module = TABLE_NONE;
	u64 code = 0;

	while (count > first) {
		struct location batch[TABLE_BATCH];
		size_t size = MIN(count - first, ARRAY_SIZE(batch));

		for (size_t i = 0; i < size; i++) {
			const struct raw_frame *frame = &frames[--count];

			if (frame->code != code)
				module = index_of(tally, ID_CODE, frame->code);
			if (module == TABLE_NONE)
				return TABLE_NONE;
			code = frame->code;
			batch[i] = (struct location){ frame_offset(*frame), module };
		}
		table_prefetch(&tally->profile->locations, batch, sizeof(*batch), size);
		for (size_t i = 0; i < size; i++)
			stack = call(tally, stack, batch[i].module, batch[i].address);
	}
	return stack;
}

void tally_learn_user_callers(struct tally *tally, u64 id, const struct raw_frame *frames,
			      size_t count)
{
	learn(tally, ID_USER_CALLERS, id, user_stack(tally, frames, count, 1));
}

void tally_learn_script(struct tally *tally, u64 id, struct script_frames frames)
{
	script_stacks_learn(&tally->scripts, id, frames);
	keep_in_step(tally);
}

void tally_learn_kernel_callers(struct tally *tally, u64 id, const u64 *frames, size_t count)
{
	u32 stack = 0;

	/* These are return addresses; the call is the instruction before. */
	for (size_t i = count; i-- > 1;)
		stack = call(tally, stack, tally->kernel_module, frames[i] - 1);
	learn(tally, ID_KERNEL_CALLERS, id, stack);
}

bool tally_age_callers(struct tally *tally, u32 most)
{
	if (tally->ids[ID_USER_CALLERS].len <= most && !script_stacks_are_many(&tally->scripts))
		return false;
	script_stacks_age(&tally->scripts);
	table_deinit(&tally->ids[ID_AGED_USER_CALLERS]);
	tally->ids[ID_AGED_USER_CALLERS] = tally->ids[ID_USER_CALLERS];
	tally->ids[ID_USER_CALLERS] = TABLE_OF(struct known_id, index);
	return true;
}

static struct placement place(struct tally *tally, const struct count_key *key, u32 user,
			      enum walk_end end, struct script_outcome script)
{
	u32 kernel_callers =
		key->kernel_callers ? index_of(tally, ID_KERNEL_CALLERS, key->kernel_callers) : 0;
	struct sample sample = {
		.task = index_of(tally, ID_TASK, key->task),
		.user_stack = user,
		.metric = key->metric,
		.state = key->state,
		.step = key->step,
	};

	if (sample.task == TABLE_NONE || user == TABLE_NONE || kernel_callers == TABLE_NONE)
		return (struct placement){ .sample.metric = key->metric,
					   .status = PLACEMENT_FAILED };
	if (key->kernel_callers)
		sample.kernel_stack =
			call(tally, kernel_callers, tally->kernel_module, key->kernel_leaf);
	if (end != WALK_WHOLE)
		sample.ending = end == WALK_TRUNCATED ? STACK_TRUNCATED : STACK_INCOMPLETE;
	return (struct placement){ sample, PLACEMENT_DONE, end, script };
}

struct placement tally_place(struct tally *tally, const struct count_key *key)
{
	struct script_outcome script = { 0 };
	u32 stack = 0;

	if (key->is_wait) {
		const struct known_wait *wait = table_find(&tally->waits, &key->wait);

		return wait ? wait->placement : (struct placement){ .status = PLACEMENT_FAILED };
	}
	if (key->user_leaf.code) {
		u32 callers = index_of(tally, ID_USER_CALLERS, key->user_callers);
		u32 module = index_of(tally, ID_CODE, key->user_leaf.code);

		if (callers == TABLE_NONE)
			callers = index_of(tally, ID_AGED_USER_CALLERS, key->user_callers);
		stack = callers == TABLE_NONE || module == TABLE_NONE
				? TABLE_NONE
				: call(tally, callers, module, frame_offset(key->user_leaf));
	}
	if (key->script && stack != TABLE_NONE)
		stack = script_stacks_join(&tally->scripts, stack, key, &script);
	return place(tally, key, stack, key->walk_end, script);
}

struct placement tally_place_walk(struct tally *tally, const struct count_key *key,
				  const struct walked_stack *walked)
{
	u32 stack = user_stack(tally, walked->frames, walked->count, 0);
	struct script_outcome script = { 0 };

	if (stack != TABLE_NONE)
		stack = script_stacks_join_frames(&tally->scripts, stack, walked->script, &script);
	keep_in_step(tally);
	return place(tally, key, stack, walked->end, script);
}
