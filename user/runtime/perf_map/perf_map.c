#include "runtime/perf_map/perf_map.h"

#include "runtime/perf_map/jits.h"
#include "runtime/perf_map/map.h"

struct mapped_jit {
	struct instance instance;
	const struct jit *jit; /* NULL if unknown */
	struct map_place place;
	struct perf_map map;
};

static struct mapped_jit *self_of(const struct instance *instance)
{
	return container_of(instance, struct mapped_jit, instance);
}

/* Its files need not be in any stack. If the process is gone, only its name is left. */
static const struct jit *find_jit(const struct layout *layout, const char *comm)
{
	const struct jit *jit = jit_of_space(layout->recorded);

	if (!jit && layout->origin)
		jit = jit_of_space(layout->origin->space);
	return jit ?: jit_of_file(comm);
}

static struct instance *recognise(const struct layout *layout, const char *comm)
{
	struct mapped_jit *self = must_calloc(1, sizeof(*self));

	self->jit = find_jit(layout, comm);
	self->place = NO_MAP_PLACE;
	self->map.fd = -1;
	return &self->instance;
}

static bool describe(struct instance *instance, const struct code_owner *owner,
		     struct stalls *stalls)
{
	struct map_place *place = &self_of(instance)->place;
	bool has_answered = map_place_init(place, owner, stalls);

	instance->highest_fd = MAX(place->root_fd, place->folder_fd);
	return has_answered;
}

static void name(struct instance *instance, const u64_vec *addresses, struct names *names,
		 size_t room)
{
	struct mapped_jit *self = self_of(instance);

	perf_map_update(&self->map, &self->place, room);
	perf_map_name(&self->map, addresses, names);
	instance->memory = perf_map_memory(&self->map);
}

static char *advise(const struct instance *instance, enum lack lack, language_set read)
{
	const struct jit *jit = self_of(instance)->jit;

	if (jit && (read >> jit->language & 1))
		return NULL;
	/* The flag of one that writes its map only on request is for its frame pointers. */
	if (lack == LACKS_CALLERS && jit && jit->map_tool)
		return must_asprintf("generated code keeps no frame pointers; run %s with %s",
				     jit->name, jit->flag);
	if (lack == LACKS_CALLERS)
		return must_strdup("generated code keeps no frame pointers");
	if (!jit)
		return must_asprintf("the JIT must list its code in /tmp/perf-PID.map; "
				     "profile doctor -p %u says more",
				     instance->pid);
	if (!jit->map_tool)
		return must_asprintf("run %s with %s", jit->name, jit->flag);
	return must_asprintf("run %s with %s, and %s PID %s", jit->name, jit->flag, jit->map_tool,
			     jit->map_request);
}

static void close_map(struct instance *instance)
{
	map_place_deinit(&self_of(instance)->place);
	perf_map_deinit(&self_of(instance)->map);
}

const struct runtime perf_map_runtime = { recognise, describe, name, advise, close_map };
