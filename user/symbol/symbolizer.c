#include "symbol/symbolizer.h"

#include "symbol/function_search.h"

struct known_symbols {
	u64 serial;
	struct file_symbols file;
};

struct symbolizer {
	struct jobs *jobs, *download_jobs;
	struct debug_search search;
	atomic_size_t memory;
	VEC(struct download *) downloads; /* under way, oldest first; the main thread's */
	/* The naming thread's alone: */
	struct fetcher *fetcher;
	struct table by_serial;
	struct kernel_symbols kernel;
};

/* Runs on the thread of downloads, and then on the naming thread, ahead of those that waited. */
struct download {
	struct job job;
	struct symbolizer *symbolizer;
	struct binary *binary;
	struct symbol_files files;
	VEC(struct naming *) waiting;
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

struct symbolizer *symbolizer_create(struct fetcher *fetcher, struct debug_search search,
				     bool may_use_bpf, int wake_fd)
{
	struct symbolizer *symbolizer = must_calloc(1, sizeof(*symbolizer));

	symbolizer->jobs = jobs_create(1, wake_fd);
	symbolizer->download_jobs = jobs_create(1, wake_fd);
	symbolizer->fetcher = fetcher;
	symbolizer->search = search;
	symbolizer->kernel = (struct kernel_symbols){ fetcher->cache, may_use_bpf };
	symbolizer->by_serial = TABLE_OF(struct known_symbols, file);
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	symbolizer_finish(symbolizer);
	jobs_destroy(symbolizer->download_jobs);
	jobs_destroy(symbolizer->jobs);
	vec_deinit(&symbolizer->downloads);
	table_for_each(struct known_symbols, known, &symbolizer->by_serial)
		file_symbols_deinit(&known->file);
	table_deinit(&symbolizer->by_serial);
	kernel_symbols_deinit(&symbolizer->kernel);
	free(symbolizer);
}

static struct file_symbols *find_symbols(struct symbolizer *symbolizer, const struct binary *binary)
{
	struct known_symbols *known =
		table_find(&symbolizer->by_serial, &(u64){ binary->code.serial });

	return known ? &known->file : NULL;
}

/* Takes @files. */
static struct file_symbols *add_symbols(struct symbolizer *symbolizer, struct symbol_files files)
{
	struct known_symbols *known = table_insert(
		&symbolizer->by_serial, &(u64){ files.source.binary->code.serial }, NULL);

	file_symbols_init_from(&known->file, symbolizer->fetcher, &symbolizer->search, files);
	symbolizer->memory += file_symbols_memory(&known->file);
	return &known->file;
}

/* NULL if they are not to be had without a download, unless we @may_download here. */
static struct file_symbols *get_symbols(struct symbolizer *symbolizer, struct binary *binary,
					bool may_download)
{
	struct file_symbols *symbols = find_symbols(symbolizer, binary);
	struct debug_search search = symbolizer->search;
	struct symbol_files files;
	bool lacks_file = false;

	if (symbols)
		return symbols;
	if (search.debuginfod && !may_download)
		search = (struct debug_search){ search.settings, .lacks_file = &lacks_file };
	symbol_files_init(&files, &search, binary, symbolizer->fetcher->cache);
	if (!lacks_file)
		return add_symbols(symbolizer, files);
	symbol_files_deinit(&files);
	return NULL;
}

static void run_download(struct job *job)
{
	struct download *download = container_of(job, struct download, job);
	struct debug_search search = download->symbolizer->search;

	search.quiet = true;
	symbol_files_init(&download->files, &search, download->binary,
			  download->symbolizer->fetcher->cache);
}

/* A question that was already queued may have set off a second download of the file. */
static void read_download(struct job *job)
{
	struct download *download = container_of(job, struct download, job);

	if (find_symbols(download->symbolizer, download->binary))
		symbol_files_deinit(&download->files);
	else
		add_symbols(download->symbolizer, download->files);
}

static void finish_download(struct job *job)
{
	struct download *download = container_of(job, struct download, job);
	struct symbolizer *symbolizer = download->symbolizer;

	vec_remove(&symbolizer->downloads, 0, 1);
	download->job = (struct job){ read_download, job_free };
	jobs_submit(symbolizer->jobs, &download->job);
	vec_for_each(naming, &download->waiting)
		symbolizer_submit(symbolizer, *naming);
	vec_deinit(&download->waiting);
}

static struct download *find_download(const struct symbolizer *symbolizer, struct code *code)
{
	vec_for_each(download, &symbolizer->downloads)
		if (&(*download)->binary->code == code)
			return *download;
	return NULL;
}

static void await_download(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);
	struct symbolizer *symbolizer = naming->answerer;
	struct download *download = find_download(symbolizer, naming->code);

	if (!download) {
		download = must_calloc(1, sizeof(*download));
		*download = (struct download){ { run_download, finish_download },
					       symbolizer,
					       binary_of(naming->code) };
		vec_push(&symbolizer->downloads, download);
		jobs_submit(symbolizer->download_jobs, &download->job);
	}
	vec_push(&download->waiting, naming);
}

static void name_in_file(struct symbolizer *symbolizer, struct naming *naming)
{
	struct file_symbols *symbols = get_symbols(symbolizer, binary_of(naming->code), false);
	size_t before;

	if (!symbols) {
		naming->job.done = await_download;
		return;
	}
	before = file_symbols_memory(symbols);
	file_symbols_name(symbols, &naming->addresses, &naming->names);
	symbolizer->memory += file_symbols_memory(symbols) - before;
}

static void name_without_file(struct naming *naming)
{
	vec_for_each(offset, &naming->addresses) {
		AUTO_FREE char *name = name_by_offset(binary_of(naming->code)->path, *offset);

		names_add(&naming->names, (struct named_frame){ name });
	}
}

static void run_naming(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);
	struct symbolizer *symbolizer = naming->answerer;

	if (!naming->code)
		kernel_symbols_name(&symbolizer->kernel, &naming->addresses, &naming->names);
	else if (is_missing(naming->code) || naming->code->retired)
		name_without_file(naming);
	else
		name_in_file(symbolizer, naming);
}

void symbolizer_submit(struct symbolizer *symbolizer, struct naming *naming)
{
	struct download *download = find_download(symbolizer, naming->code);

	naming_prepare(naming, symbolizer, run_naming);
	if (download)
		vec_push(&download->waiting, naming);
	else
		jobs_submit(symbolizer->jobs, &naming->job);
}

void symbolizer_collect(struct symbolizer *symbolizer)
{
	jobs_collect(symbolizer->jobs);
	jobs_collect(symbolizer->download_jobs);
}

void symbolizer_finish(struct symbolizer *symbolizer)
{
	jobs_finish(symbolizer->jobs);
	while (symbolizer->downloads.len) {
		jobs_finish(symbolizer->download_jobs);
		jobs_finish(symbolizer->jobs);
	}
}

struct jobs *symbolizer_jobs(struct symbolizer *symbolizer)
{
	return symbolizer->jobs;
}

static void run_query(struct job *job)
{
	struct function_query *query = container_of(job, struct function_query, job);
	struct file_symbols *symbols = get_symbols(query->symbolizer, query->binary, true);
	size_t before = file_symbols_memory(symbols);

	query->error = find_function(symbols, query->name, query->offsets);
	query->symbolizer->memory += file_symbols_memory(symbols) - before;
}

struct error *symbolizer_find_function(struct symbolizer *symbolizer, struct binary *binary,
				       const char *name, u64_vec *offsets)
{
	struct function_query query = {
		{ run_query, job_nothing }, symbolizer, binary, name, offsets
	};

	symbolizer_finish(symbolizer); /* so that the debuginfod client is free */
	jobs_submit(symbolizer->jobs, &query.job);
	jobs_finish(symbolizer->jobs);
	return query.error;
}

static void run_announce(struct job *job)
{
	struct update *update = container_of(job, struct update, job);

	kernel_symbols_announce(&update->symbolizer->kernel, &update->code);
}

void symbolizer_announce(struct symbolizer *symbolizer, const struct kernel_code *code)
{
	struct update update = { { run_announce, job_free }, symbolizer, .code = *code };

	jobs_submit(symbolizer->jobs, must_memdup(&update, sizeof(update)));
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
	struct update update = { { run_forget, job_free }, symbolizer, binary->code.serial };

	jobs_submit(symbolizer->jobs, must_memdup(&update, sizeof(update)));
}

size_t symbolizer_memory(const struct symbolizer *symbolizer)
{
	return symbolizer->memory;
}
