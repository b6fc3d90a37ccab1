#include "symbol/symbolizer.h"

#include "symbol/file_symbols.h"

struct known_symbols {
	u64 serial;
	struct file_symbols file;
};

struct symbolizer {
	struct jobs *jobs;
	atomic_size_t memory;
	/* The job thread's alone: */
	struct loader *loader;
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

struct symbolizer *symbolizer_create(struct loader *loader, int wake_fd)
{
	struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));

	symbolizer->jobs = jobs_create(1, wake_fd);
	symbolizer->loader = loader;
	symbolizer->by_serial = TABLE_OF(struct known_symbols, file);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	jobs_destroy(symbolizer->jobs);
	table_for_each(struct known_symbols, known, &symbolizer->by_serial)
		file_symbols_deinit(&known->file);
	table_deinit(&symbolizer->by_serial);
	kernel_symbols_deinit(&symbolizer->kernel);
	free(symbolizer);
}

static void name_in_file(struct symbolizer *symbolizer, struct naming *naming)
{
	bool added;
	struct known_symbols *known =
		table_insert(&symbolizer->by_serial, &(u64){ naming->binary->serial }, &added);

	symbolizer->memory -= file_symbols_memory(&known->file);
	if (added)
		file_symbols_init(&known->file, symbolizer->loader, naming->binary);
	file_symbols_name(&known->file, naming->binary, &naming->addresses, &naming->names);
	symbolizer->memory += file_symbols_memory(&known->file);
}

static void run_naming(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);
	const struct binary *binary = naming->binary;

	if (!binary) {
		kernel_symbols_name(&naming->symbolizer->kernel, &naming->addresses,
				    &naming->names);
	} else if (binary->kind == BINARY_JIT) {
		vec_for_each(address, &naming->addresses)
			names_add_unknown(&naming->names);
	} else if (binary->kind == BINARY_MISSING || binary->retired) {
		vec_for_each(offset, &naming->addresses)
			names_add_offset(&naming->names, binary->path, *offset);
	} else {
		name_in_file(naming->symbolizer, naming);
	}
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

static void free_update(struct job *job)
{
	free(container_of(job, struct update, job));
}

static void submit_update(struct update update, void (*run)(struct job *))
{
	struct update *copy = xmemdup(&update, sizeof(update));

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
	symbolizer->memory -= file_symbols_memory(&known->file);
	file_symbols_deinit(&known->file);
	table_remove(&symbolizer->by_serial, &update->serial);
}

void symbolizer_forget(struct symbolizer *symbolizer, const struct binary *binary)
{
	submit_update((struct update){ .symbolizer = symbolizer, .serial = binary->serial },
		      run_forget);
}

size_t symbolizer_memory(const struct symbolizer *symbolizer)
{
	return symbolizer->memory;
}
