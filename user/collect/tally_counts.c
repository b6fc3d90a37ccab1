#include "collect/tally_counts.h"

#include "base/task.h"
#include "model/timeline.h"

#define LATEST_NS (1ULL << 60)

static void note_failure(struct tally *tally, u32 stack, enum walk_end end, u64 samples)
{
	const struct profile *profile = tally->profile;
	struct walk_failure key = { .end = end }, *failure;

	for (; stack; stack = profile_stack(profile, stack)->callers) {
		u32 module =
			profile_location(profile, profile_stack(profile, stack)->location)->module;

		if (!is_script_module(profile_module(profile, module)))
			key.module = module;
	}
	if (end == WALK_NO_RULE && is_missing(tally->modules.items[key.module].code))
		key.end = WALK_NO_FILE;
	failure = table_insert(&tally->failures, &key, NULL);
	failure->samples += samples;
}

/* Of a lone wait the very time is known. Only a damaged record is decades after the start. */
static struct time_span time_of(const struct tally *tally, u32 step, struct count count)
{
	bool is_lone = count.longest && count.longest == count.weight;
	u64 start = MIN(is_lone ? count.longest_start : step * tally->step_ns, LATEST_NS);

	return (struct time_span){ start, start + MIN(is_lone ? count.longest : tally->step_ns,
						      LATEST_NS) };
}

void tally_add_to_profile(struct tally *tally, struct sample sample, struct count count)
{
	struct waits waits = { count.longest ? MAX(count.samples, 1) : 0, count.for_cpu,
			       count.longest, count.longest_start };
	struct time_span span = time_of(tally, sample.step, count);

	sample.value = count.weight;
	if (tally->step_ns)
		timeline_cover(tally->profile,
			       (struct timeline){ 0, ROUND_UP(span.end_ns, tally->step_ns),
						  tally->step_ns });
	timeline_add(tally->profile, sample, waits, span);
}

/* NULL if the stack leads through no code whose names have times. */
static struct tally_module *dated_module_of(struct tally *tally, u32 stack)
{
	const struct profile *profile = tally->profile;

	for (; tally->has_dated_code && stack; stack = profile_stack(profile, stack)->callers) {
		u32 module =
			profile_location(profile, profile_stack(profile, stack)->location)->module;

		if (module < tally->modules.len &&
		    code_has_times(tally->modules.items[module].code))
			return &tally->modules.items[module];
	}
	return NULL;
}

/* Those that remain at the coarsest grain are as many as the profile will have anyway. */
static void thin_out_dated(struct tally *tally)
{
	u64 age_ns = kernel_clock_ns() - tally->opened_ns;

	for (u64 grain_ns = age_ns / 4096 + 1;
	     tally->dated_count > tally->dated_limit / 2 && grain_ns < 8 * age_ns; grain_ns *= 8) {
		tally->dated_count = 0;
		vec_for_each(module, &tally->modules) {
			dated_samples_merge(&module->dated, grain_ns);
			tally->dated_count += module->dated.len;
		}
	}
	tally->dated_limit = MAX(tally->dated_limit, 2 * tally->dated_count);
}

static void add_or_keep(struct tally *tally, const struct placement *placement, struct count count)
{
	struct tally_module *module = dated_module_of(tally, placement->sample.user_stack);
	struct period when = placement->when;

	if (!module) {
		tally_add_to_profile(tally, placement->sample, count);
		return;
	}
	if (!when.to_ns)
		when = (struct period){ tally->opened_ns, kernel_clock_ns() };
	if (!module->dated.len)
		code_hold(module->code);
	vec_push(&module->dated, { placement->sample, count, when });
	if (++tally->dated_count >= tally->dated_limit)
		thin_out_dated(tally);
}

void tally_add(struct tally *tally, struct placement placement, struct count count)
{
	/* A wait that the census met is no sample, but it has a stack, which may be incomplete. */
	bool is_of_census = !count.samples && count.weight;

	if (placement.status != PLACEMENT_DONE) {
		tally->orphans += count.samples;
		tally->lost_weight[(u8)placement.sample.metric] += count.weight;
		return;
	}
	if (placement.end != WALK_WHOLE)
		note_failure(tally, placement.sample.user_stack, placement.end,
			     count.samples + is_of_census);
	else if (placement.sample.user_stack)
		tally->whole_stacks += count.samples;
	tally->whole_census_stacks +=
		is_of_census && placement.sample.user_stack && placement.end == WALK_WHOLE;
	script_stacks_count(&tally->scripts, placement.script, count.samples + is_of_census);
	add_or_keep(tally, &placement, count);
}

void tally_describe_wait(struct tally *tally, u64 id, struct placement placement)
{
	struct known_wait *wait = table_insert(&tally->waits, &id, NULL), described;

	if (wait->placement.status == PLACEMENT_DONE)
		return;
	wait->placement = placement;
	if (placement.status == PLACEMENT_PENDING)
		return;
	described = *wait;
	memset(&wait->charged, 0, sizeof(wait->charged));
	vec_for_each(charge, &described.charged)
		tally_count(tally, &charge->key, charge->count, charge->when);
	vec_deinit(&described.charged);
}

/* False if all that @key names has been placed, or never will be. */
static bool put_off(struct tally *tally, const struct count_key *key, struct count count,
		    struct period when)
{
	const u64 ids[] = { key->wait, key->waker, key->holder };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		struct known_wait *wait = ids[i] ? table_find(&tally->waits, &ids[i]) : NULL;

		if (wait && wait->placement.status == PLACEMENT_PENDING) {
			vec_push(&wait->charged, { *key, count, when });
			return true;
		}
	}
	return false;
}

/* Each counts as a task until its frames have names: see wakers.h. */
static u32 add_waker(struct tally *tally, u64 id, u32 holder)
{
	const struct known_wait *known = table_find(&tally->waits, &id);
	const struct sample *stack = known ? &known->placement.sample : NULL;
	struct waker waker = { .kind = WAKER_UNKNOWN };

	if (!id)
		return 0;
	if (known && known->placement.status == PLACEMENT_DONE)
		waker = (struct waker){ profile_task(tally->profile, stack->task)->comm,
					stack->user_stack, stack->kernel_stack, holder,
					stack->ending };
	return profile_add_waker(tally->profile, waker);
}

void tally_count(struct tally *tally, const struct count_key *key, struct count count,
		 struct period when)
{
	struct placement placement;

	if (key->is_wait && put_off(tally, key, count, when))
		return;
	placement = tally_place(tally, key);
	placement.when = when;
	placement.sample.metric = key->metric;
	placement.sample.step = key->step;
	if (key->is_wait)
		placement.sample.waker =
			add_waker(tally, key->waker, add_waker(tally, key->holder, 0));
	tally_add(tally, placement, count);
}
