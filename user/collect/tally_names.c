/* Names the locations of a tally, a module at a time. */
#include "base/pid.h"
#include "collect/tally.h"

struct module_naming {
	struct naming naming;
	struct tally *tally;
	u32 module;
	u32_vec locations;
};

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

static void describe_file(struct profile *profile, struct module *module, const struct names *names)
{
	module->build_id = profile_intern(profile, names->build_id);
	module->code_offset = names->code.offset;
	module->code_address = names->code.address;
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
		describe_file(profile, profile_module(profile, job->module), &naming->names);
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
	return binary && binary->kind == BINARY_JIT && !pid_is_gone((pid_t)binary->jit.pid);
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
