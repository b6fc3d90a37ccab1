#include "runtime/perf_map/perf_map.h"

#include "runtime/jitdump/tenancy.h"
#include "runtime/perf_map/inherited.h"
#include "runtime/perf_map/jits.h"

struct listed_dump {
	struct jitdump *dump;
	u64 inode;
	u32 generation;
};

struct mapped_jit {
	struct instance instance;
	const struct jit *jit; /* NULL if unknown */
	struct lineage lineage;
	struct perf_map maps[MAX_GENERATIONS]; /* of each generation */
	/* The main thread may add to these while the namer's reads them. */
	struct listed_dump dumps[MAX_JITDUMPS];
	atomic_uint dump_count;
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
	lineage_init(&self->lineage, layout);
	for (u32 i = 0; i < MAX_GENERATIONS; i++)
		self->maps[i].fd = -1;
	return &self->instance;
}

static void add_dump(struct mapped_jit *self, struct listed_dump listed)
{
	self->dumps[self->dump_count] = listed;
	self->dump_count++;
	self->instance.highest_fd = MAX(self->instance.highest_fd, listed.dump->pinned_fd);
	self->instance.has_times = true;
}

/* Most forebears have no map, and then need no descriptors. */
static void keep_places(struct mapped_jit *self)
{
	for (u32 i = 0; i < self->lineage.count; i++) {
		struct map_place *place = &self->lineage.generations[i].place;
		struct stat status;
		AUTO_CLOSE int map = i ? map_place_pin(place, &status) : -1;

		if (i && map < 0)
			map_place_deinit(place);
		self->instance.highest_fd =
			MAX(self->instance.highest_fd, MAX(place->root_fd, place->folder_fd));
	}
}

static bool describe(struct instance *instance, const struct code_owner *owner,
		     struct stalls *stalls)
{
	struct mapped_jit *self = self_of(instance);
	struct lineage *lineage = &self->lineage;

	if (!lineage_complete(lineage, owner, stalls))
		return false;
	for (u32 i = 0; i < lineage->dump_count; i++) {
		struct listed_dump listed = { .inode = lineage->dumps[i].inode };

		listed.dump =
			lineage_pin_dump(lineage, &lineage->dumps[i], owner, &listed.generation);
		if (listed.dump)
			add_dump(self, listed);
	}
	keep_places(self);
	return true;
}

static bool has_dump(const struct mapped_jit *self, u64 inode)
{
	for (u32 i = 0; i < self->dump_count; i++)
		if (self->dumps[i].inode == inode)
			return true;
	return false;
}

static void merge(struct instance *instance, struct instance *newer)
{
	struct mapped_jit *self = self_of(instance), *other = self_of(newer);

	while (other->dump_count) {
		struct listed_dump listed = other->dumps[--other->dump_count];

		if (self->dump_count < MAX_JITDUMPS && !has_dump(self, listed.inode))
			add_dump(self, listed);
		else
			jitdump_destroy(listed.dump);
	}
}

static size_t memory_of(const struct mapped_jit *self)
{
	size_t memory = 0;

	for (u32 i = 0; i < self->lineage.count; i++)
		memory += perf_map_memory(&self->maps[i]);
	for (u32 i = 0; i < self->dump_count; i++)
		memory += jitdump_memory(self->dumps[i].dump);
	return memory;
}

/* For a list that takes @own at present. */
static size_t room_left(const struct mapped_jit *self, size_t own, size_t room)
{
	return room - MIN(memory_of(self) - own, room);
}

/* A perf map can do without room, so it comes last. */
static void update(struct mapped_jit *self, size_t room)
{
	struct generation *generations = self->lineage.generations;

	for (u32 i = 0; i < self->dump_count; i++)
		jitdump_update(self->dumps[i].dump,
			       room_left(self, jitdump_memory(self->dumps[i].dump), room));
	for (u32 i = 1; i < self->lineage.count; i++)
		perf_map_inherit(&self->maps[i], &generations[i], room_left(self, 0, room));
	perf_map_update(&self->maps[0], &generations[0].place,
			room_left(self, perf_map_memory(&self->maps[0]), room));
	self->instance.memory = memory_of(self);
}

/* A map must not give a name that came only later: as the dump tells, or the layout at a fork. */
static void ask_generation(const struct mapped_jit *self, u32 generation,
			   const struct inquiry *inquiry)
{
	AUTO_FREE bool *is_listed = must_calloc(inquiry->count, sizeof(*is_listed));

	for (u32 i = 0; i < self->dump_count; i++)
		if (MIN(self->dumps[i].generation, self->lineage.count) == generation)
			jitdump_answer(self->dumps[i].dump, inquiry, is_listed);
	if (generation == self->lineage.count)
		return;
	for (size_t i = 0; i < inquiry->count; i++) {
		is_listed[i] |= !may_have_bequeathed(&self->lineage.generations[generation],
						     inquiry->asked[i].address);
		is_listed[i] &= !inquiry->answers[i].name;
		if (is_listed[i])
			inquiry->answers[i].name = "";
	}
	perf_map_answer(&self->maps[generation], inquiry);
	for (size_t i = 0; i < inquiry->count; i++)
		if (is_listed[i])
			inquiry->answers[i].name = NULL;
}

static void name(struct instance *instance, dated_addresses *asked, struct names *names,
		 size_t room)
{
	struct inquiry inquiry = inquiry_begin(asked, names);
	struct mapped_jit *self = self_of(instance);

	update(self, room);
	for (u32 i = 0; inquiry.count && i <= self->lineage.count; i++) {
		ask_generation(self, i, &inquiry);
		if (i < self->lineage.count && self->lineage.generations[i].is_lost)
			break;
	}
	inquiry_end(&inquiry);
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
	if (instance->has_times)
		return must_asprintf("the JIT's jitdump does not list that code, or not yet; "
				     "profile doctor -p %u says more",
				     instance->pid);
	if (!jit)
		return must_asprintf("the JIT must list its code in /tmp/perf-PID.map; "
				     "profile doctor -p %u says more",
				     instance->pid);
	if (!jit->map_tool)
		return must_asprintf("run %s with %s", jit->name, jit->flag);
	return must_asprintf("run %s with %s, and %s PID %s", jit->name, jit->flag, jit->map_tool,
			     jit->map_request);
}

static void close_lists(struct instance *instance)
{
	struct mapped_jit *self = self_of(instance);

	lineage_deinit(&self->lineage);
	for (u32 i = 0; i < MAX_GENERATIONS; i++)
		perf_map_deinit(&self->maps[i]);
	while (self->dump_count)
		jitdump_destroy(self->dumps[--self->dump_count].dump);
}

const struct runtime perf_map_runtime = { recognise, describe, merge, name, advise, close_lists };
