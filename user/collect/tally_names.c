#include "collect/tally_names.h"

#include "base/task.h"
#include "collect/dated_names.h"

/* A JIT may name its code late, and put other code in its place. */
#define INTERIM_LIFE_NS NS_PER_S

enum purpose {
	FOR_GOOD,
	INTERIM_NEW, /* the locations that have no interim name yet */
	INTERIM_ALL,
};

struct module_naming {
	struct dated_naming dated;
	struct tally *tally;
	u32 module;
	enum purpose purpose;
	u32_vec locations;
};

static void describe_file(struct profile *profile, struct module *module, const struct names *names)
{
	module->build_id = profile_intern(profile, names->build_id);
	module->code_offset = names->code.offset;
	module->code_address = names->code.address;
}

static void take_names(struct naming *naming)
{
	AUTO_FREE struct module_naming *job =
		container_of(naming, struct module_naming, dated.naming);
	struct tally_module *module = &job->tally->modules.items[job->module];
	struct profile *profile = job->tally->profile;
	const u32 *next_location = job->locations.items;
	struct location *location = NULL;

	vec_for_each(named, &naming->names.frames) {
		if (!location || !named->inlined) {
			location = profile_location(profile, *next_location++);
			location->frame = 0;
		}
		location->frame = tally_add_frame(job->tally, named, location->frame);
	}
	if (naming->names.build_id)
		describe_file(profile, profile_module(profile, job->module), &naming->names);
	if (job->purpose != FOR_GOOD)
		module->asks_interim = false;
	if (job->purpose == INTERIM_ALL)
		module->interim_expires_ns = monotonic_ns() + INTERIM_LIFE_NS;
	module->namings--;
	job->tally->unfinished--;
	code_release(naming->code);
	names_deinit(&naming->names);
	vec_deinit(&naming->addresses);
	vec_deinit(&job->dated.asked);
	vec_deinit(&job->locations);
}

/* Without the time of a sample, the name is that which a location has had all along. */
static struct period period_for(const struct tally *tally, enum purpose purpose)
{
	u64 now = kernel_clock_ns();

	return (struct period){ purpose == FOR_GOOD ? tally->opened_ns
						    : MAX(tally->opened_ns, now - INTERIM_LIFE_NS),
				now };
}

static void submit(struct module_naming *job, const struct services *services)
{
	struct dated_naming *dated = &job->dated;
	struct period when = { 0 };

	if (!instance_of(dated->naming.code)) {
		symbolizer_submit(services->symbolizer, &dated->naming);
		return;
	}
	/* Each tick asks about none, and to read that clock is to read a file. */
	if (dated->naming.addresses.len)
		when = period_for(job->tally, job->purpose);
	vec_for_each(address, &dated->naming.addresses)
		vec_push(&dated->asked, { *address, when });
	namer_submit(services->namer, dated);
}

/* Asks about the module's unnamed locations from number @first on. */
static void ask(struct tally *tally, const struct services *services, u32 index, size_t first,
		enum purpose purpose)
{
	struct tally_module *module = &tally->modules.items[index];
	struct module_naming *job = must_calloc(1, sizeof(*job));

	*job = (struct module_naming){
		.dated.naming = { .code = code_hold(module->code), .done = take_names },
		.tally = tally,
		.module = index,
		.purpose = purpose,
	};
	vec_append(&job->locations, module->unnamed.items + first, module->unnamed.len - first);
	vec_for_each(location, &job->locations)
		vec_push(&job->dated.naming.addresses,
			 profile_location(tally->profile, *location)->address);
	module->namings++;
	tally->unfinished++;
	submit(job, services);
}

static bool is_live_runtime(struct code *code)
{
	return instance_of(code) && task_lives(instance_of(code)->pid, UNTIL_REAPED);
}

static void name_for_good(struct tally *tally, const struct services *services, u32 index)
{
	struct tally_module *module = &tally->modules.items[index];

	if (module->unnamed.len) {
		ask(tally, services, index, 0, FOR_GOOD);
		vec_deinit(&module->unnamed);
		module->interim = 0;
		code_release(module->code);
	}
	if (module->dated.len)
		name_dated_samples(tally, services, index);
}

void tally_name_locations(struct tally *tally, const struct services *services, bool last)
{
	for (u32 i = 0; i < tally->modules.len; i++) {
		struct tally_module *module = &tally->modules.items[i];

		if (!module->unnamed.len && !module->dated.len)
			continue;
		if (last || !is_live_runtime(module->code)) {
			name_for_good(tally, services, i);
		} else if (!module->namings) {
			/* About none, so that it reads what is new while that is still there. */
			ask(tally, services, i, module->unnamed.len, FOR_GOOD);
		}
	}
}

static bool has_name(struct tally *tally, const struct services *services,
		     const struct location *location)
{
	struct tally_module *module = &tally->modules.items[location->module];
	bool is_fresh;

	if (!module->unnamed.len && !module->namings)
		return true;
	if (!instance_of(module->code))
		return location->frame;
	is_fresh = monotonic_ns() < module->interim_expires_ns;
	if (location->frame && is_fresh)
		return true;
	if (!module->asks_interim && module->unnamed.len > (is_fresh ? module->interim : 0)) {
		ask(tally, services, location->module, is_fresh ? module->interim : 0,
		    is_fresh ? INTERIM_NEW : INTERIM_ALL);
		module->interim = module->unnamed.len;
		module->asks_interim = true;
	}
	return false;
}

bool tally_has_names(struct tally *tally, const struct services *services, u32 stack)
{
	const struct profile *profile = tally->profile;

	for (; stack; stack = profile_stack(profile, stack)->callers)
		if (!has_name(tally, services,
			      profile_location(profile, profile_stack(profile, stack)->location)))
			return false;
	return true;
}
