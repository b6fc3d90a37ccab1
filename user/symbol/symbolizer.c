#include "symbol/symbolizer.h"

#include "symbol/function_search.h"
#include "symbol/perf_map.h"

struct known_symbols {
	u64 serial;
	bool is_jit;
	union {
		struct file_symbols file;
		struct perf_map map;
	};
};

struct symbolizer {
	struct jobs *jobs;
	atomic_size_t memory;
	/* The job thread's alone: */
	size_t room_for_maps; /* what is left of their share of the budget */
	struct fetcher *fetcher;
	struct debug_search search;
	struct table by_serial;
	struct kernel_symbols kernel;
};

/* A change to the tables, which must wait its turn behind the questions. */
struct update {
	struct job job;
	struct symbolizer *symbolizer;
	u64 serial;
	struct kernel_code code;
};

struct function_query {
	struct job job;
	struct symbolizer *symbolizer;
	struct binary *binary;
	const char *name;
	u64_vec *offsets;
	struct error *error;
};

static size_t memory_of(const struct known_symbols *known)
{
	return known->is_jit ? perf_map_memory(&known->map) : file_symbols_memory(&known->file);
}

static void known_symbols_deinit(struct known_symbols *known)
{
	if (known->is_jit)
		perf_map_deinit(&known->map);
	else
		file_symbols_deinit(&known->file);
}

struct symbolizer *symbolizer_create(struct fetcher *fetcher, struct debug_search search,
				     int wake_fd)
{
	struct symbolizer *symbolizer = must_calloc(1, sizeof(*symbolizer));

	symbolizer->jobs = jobs_create(1, wake_fd);
	symbolizer->room_for_maps = perf_map_budget(search.settings);
	symbolizer->fetcher = fetcher;
	symbolizer->search = search;
	symbolizer->kernel.cache = fetcher->cache;
	symbolizer->by_serial = TABLE_OF(struct known_symbols, is_jit);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	jobs_destroy(symbolizer->jobs);
	table_for_each(struct known_symbols, known, &symbolizer->by_serial)
		known_symbols_deinit(known);
	table_deinit(&symbolizer->by_serial);
	kernel_symbols_deinit(&symbolizer->kernel);
	free(symbolizer);
}

static void name_in_binary(struct symbolizer *symbolizer, struct naming *naming)
{
	struct binary *binary = naming->binary;
	bool added;
	struct known_symbols *known =
		table_insert(&symbolizer->by_serial, &(u64){ binary->serial }, &added);

	symbolizer->memory -= memory_of(known);
	known->is_jit = binary->kind == BINARY_JIT;
	if (known->is_jit) {
		if (added)
			known->map.fd = -1;
		symbolizer->room_for_maps += memory_of(known);
		perf_map_update(&known->map, binary, symbolizer->room_for_maps);
		symbolizer->room_for_maps -= memory_of(known);
		perf_map_name(&known->map, &naming->addresses, &naming->names);
	} else {
		if (added)
			file_symbols_init(&known->file, symbolizer->fetcher, &symbolizer->search,
					  binary);
		file_symbols_name(&known->file, &naming->addresses, &naming->names);
	}
	symbolizer->memory += memory_of(known);
}

static void name_without_file(struct naming *naming)
{
	const struct binary *binary = naming->binary;

	vec_for_each(offset, &naming->addresses) {
		AUTO_FREE char *name =
			name_by_offset(binary->kind == BINARY_JIT ? "" : binary->path, *offset);

		names_add(&naming->names, (struct named_frame){ name });
	}
}

static void run_naming(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);

	if (!naming->binary)
		kernel_symbols_name(&naming->symbolizer->kernel, &naming->addresses,
				    &naming->names);
	else if (naming->binary->kind == BINARY_MISSING || naming->binary->retired)
		name_without_file(naming);
	else
		name_in_binary(naming->symbolizer, naming);
}

static void finish_naming(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);

	naming->done(naming);
}

void symbolizer_submit(struct symbolizer *symbolizer, struct naming *naming)
{
	naming->symbolizer = symbolizer;
	naming->job = (struct job){ run_naming, finish_naming };
	jobs_submit(symbolizer->jobs, &naming->job);
}

struct jobs *symbolizer_jobs(struct symbolizer *symbolizer)
{
	return symbolizer->jobs;
}

static void run_query(struct job *job)
{
	struct function_query *query = container_of(job, struct function_query, job);
	struct symbolizer *symbolizer = query->symbolizer;
	bool added;
	struct known_symbols *known =
		table_insert(&symbolizer->by_serial, &(u64){ query->binary->serial }, &added);

	symbolizer->memory -= memory_of(known);
	if (added)
		file_symbols_init(&known->file, symbolizer->fetcher, &symbolizer->search,
				  query->binary);
	query->error = find_function(&known->file, query->name, query->offsets);
	symbolizer->memory += memory_of(known);
}

static void leave_to_caller(struct job *job)
{
	(void)job;
}

struct error *symbolizer_find_function(struct symbolizer *symbolizer, struct binary *binary,
				       const char *name, u64_vec *offsets)
{
	struct function_query query = {
		{ run_query, leave_to_caller }, symbolizer, binary, name, offsets
	};

	jobs_submit(symbolizer->jobs, &query.job);
	jobs_finish(symbolizer->jobs);
	return query.error;
}

static void free_update(struct job *job)
{
	free(container_of(job, struct update, job));
}

static void submit_update(struct update update, void (*run)(struct job *))
{
	struct update *copy = must_memdup(&update, sizeof(update));

	copy->job = (struct job){ run, free_update };
	jobs_submit(update.symbolizer->jobs, &copy->job);
}

static void run_announce(struct job *job)
{
	struct update *update = container_of(job, struct update, job);

	kernel_symbols_announce(&update->symbolizer->kernel, &update->code);
}

void symbolizer_announce(struct symbolizer *symbolizer, const struct kernel_code *code)
{
	submit_update((struct update){ .symbolizer = symbolizer, .code = *code }, run_announce);
}

static void run_forget(struct job *job)
{
	struct update *update = container_of(job, struct update, job);
	struct symbolizer *symbolizer = update->symbolizer;
	struct known_symbols *known = table_find(&symbolizer->by_serial, &update->serial);

	if (!known)
		return;
	symbolizer->memory -= memory_of(known);
	if (known->is_jit)
		symbolizer->room_for_maps += memory_of(known);
	known_symbols_deinit(known);
	table_remove(&symbolizer->by_serial, &update->serial);
}

void symbolizer_forget(struct symbolizer *symbolizer, const struct binary *binary)
{
	submit_update((struct update){ .symbolizer = symbolizer, .serial = binary->serial },
		      run_forget);
}

bool symbolizer_is_over_budget(const struct symbolizer *symbolizer)
{
	return symbolizer->memory > symbol_budget(symbolizer->search.settings);
}
