#include "capture/bpf/known_files.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/log.h"
#include "base/usage.h"
#include "capture/bpf/programs.h"
#include "capture/bpf/table_cells.h"

#define CONCURRENT_CHANGES 8
/* All that is mapped of an array is resident, so it is filled this much at a time. */
#define FILLED_AT_ONCE (512 * KIB)
/* To do without the loader's copy of a smaller table is not worth a descriptor. */
#define LEAST_READABLE MIB

struct slot {
	size_t size; /* 0 while it is free */
	u8 changes;  /* under way */
	bool remove_next;
	struct cell_reader reader; /* all zeroes unless the table is readable */
	int fd;			   /* for that */
};

struct known_files {
	struct capture *capture;
	int files_map, runtimes_map, tables_map;
	struct jobs *jobs;
	VEC(struct slot) slots;
	size_t budget, memory, peak_memory;
};

struct change {
	struct job job;
	struct known_files *files;
	u32 slot;
	int table_fd; /* -1 to remove */
};

static struct table_cell read_cell(const struct cell_reader *reader, u32 index)
{
	struct table_cell cell = { 0 };

	bpf_map_lookup_elem(container_of(reader, struct slot, reader)->fd, &index, &cell);
	return cell;
}

static void close_reader(struct slot *slot)
{
	if (slot->reader.read)
		close_fd(&slot->fd);
	slot->reader = (struct cell_reader){ 0 };
}

static void open_reader(struct slot *slot, int table_fd, size_t cells)
{
	close_reader(slot);
	if (slot->size < LEAST_READABLE || !has_spare_descriptors())
		return;
	slot->fd = fcntl(table_fd, F_DUPFD_CLOEXEC, 0);
	if (slot->fd >= 0)
		slot->reader = (struct cell_reader){ read_cell, cells };
}

struct known_files *known_files_create(struct capture *capture, size_t budget, int wake_fd)
{
	struct known_files *files = must_calloc(1, sizeof(*files));

	files->capture = capture;
	files->files_map = capture_files_map(capture);
	files->runtimes_map = capture_runtimes_map(capture);
	files->tables_map = capture_tables_map(capture);
	files->budget = budget;
	files->jobs = jobs_create(CONCURRENT_CHANGES, wake_fd);
	return files;
}

void known_files_destroy(struct known_files *files)
{
	if (!files)
		return;
	jobs_destroy(files->jobs);
	vec_for_each(slot, &files->slots)
		close_reader(slot);
	vec_deinit(&files->slots);
	free(files);
}

struct jobs *known_files_jobs(struct known_files *files)
{
	return files->jobs;
}

static void run_change(struct job *job)
{
	struct change *change = container_of(job, struct change, job);
	int map = change->files->tables_map;

	if (change->table_fd < 0)
		bpf_map_delete_elem(map, &change->slot);
	else if (bpf_map_update_elem(map, &change->slot, &change->table_fd, BPF_ANY))
		log_verbose("cannot give the kernel an unwind table: %m");
}

static void finish_change(struct job *job)
{
	AUTO_FREE struct change *change = container_of(job, struct change, job);
	struct slot *slot = &change->files->slots.items[change->slot];

	slot->changes--;
	if (change->table_fd < 0) {
		change->files->memory -= slot->size;
		*slot = (struct slot){ 0 };
	} else if (slot->remove_next) {
		known_files_remove_table(change->files, change->slot);
	}
	close_fd(&change->table_fd);
}

static void submit_change(struct known_files *files, u32 slot, int table_fd)
{
	struct change change = { { run_change, finish_change }, files, slot, table_fd };

	files->slots.items[slot].changes++;
	jobs_submit(files->jobs, must_memdup(&change, sizeof(change)));
}

static int create_table(const struct unwind_row *rows, size_t count)
{
	size_t cells = table_cells_needed(rows, count), size = cells * sizeof(struct table_cell);
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_INNER_MAP | BPF_F_MMAPABLE);
	AUTO_CLOSE int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "unwind_table", sizeof(u32),
					   sizeof(struct table_cell), cells, &options);
	struct cell_writer writer = { rows, count };

	for (size_t done = 0; fd >= 0 && done < size; done += FILLED_AT_ONCE) {
		size_t part = MIN(size - done, FILLED_AT_ONCE);
		void *memory = mmap(NULL, part, PROT_WRITE, MAP_SHARED, fd, (off_t)done);

		if (memory == MAP_FAILED)
			return -1;
		table_cells_fill(&writer, memory, part / sizeof(struct table_cell));
		munmap(memory, part);
	}
	return take_fd(&fd);
}

size_t known_files_table_size(const struct known_files *files, const struct unwind_row *rows,
			      size_t count)
{
	size_t cells = table_cells_needed(rows, count), page = (size_t)sysconf(_SC_PAGESIZE);
	/* An array that can be mapped has a page for its header. */
	size_t size = page + ROUND_UP(cells * sizeof(struct table_cell), page);

	return cells > MAX_CELLS || size > files->budget / 2 ? 0 : size;
}

bool known_files_replace_table(struct known_files *files, u32 slot, const struct unwind_row *rows,
			       size_t count)
{
	size_t size = known_files_table_size(files, rows, count);
	size_t memory = files->memory - files->slots.items[slot].size + size;
	int fd = size && memory <= files->budget ? create_table(rows, count) : -1;

	if (fd < 0)
		return false;
	files->slots.items[slot].size = size;
	open_reader(&files->slots.items[slot], fd, table_cells_needed(rows, count));
	files->memory = memory;
	files->peak_memory = MAX(files->peak_memory, memory);
	submit_change(files, slot, fd);
	return true;
}

u32 known_files_add_table(struct known_files *files, const struct unwind_row *rows, size_t count)
{
	u32 slot = 0;

	while (slot < files->slots.len && files->slots.items[slot].size)
		slot++;
	if (slot == MAX_KNOWN_FILES)
		return NO_TABLE;
	if (slot == files->slots.len)
		vec_push(&files->slots, { 0 });
	return known_files_replace_table(files, slot, rows, count) ? slot : NO_TABLE;
}

void known_files_remove_table(struct known_files *files, u32 slot)
{
	close_reader(&files->slots.items[slot]);
	if (files->slots.items[slot].changes)
		files->slots.items[slot].remove_next = true;
	else
		submit_change(files, slot, -1);
}

bool known_files_is_readable(const struct known_files *files, u32 slot)
{
	return files->slots.items[slot].reader.read;
}

struct unwind_rule known_files_find_rule(const struct known_files *files, u32 slot, u64 offset)
{
	return table_cells_find(&files->slots.items[slot].reader, offset);
}

size_t known_files_memory(const struct known_files *files)
{
	return files ? files->memory : 0;
}

size_t known_files_peak_memory(const struct known_files *files)
{
	return files ? files->peak_memory : 0;
}

bool known_files_set(struct known_files *files, u64 code, u32 slot)
{
	return !bpf_map_update_elem(files->files_map, &code, &(struct known_file){ .table = slot },
				    BPF_ANY);
}

bool known_files_set_runtime(struct known_files *files, u64 code,
			     const struct runtime_description *runtime)
{
	return !bpf_map_update_elem(files->runtimes_map, &code, runtime, BPF_ANY);
}

bool known_files_has_script_walker(struct known_files *files, enum language language)
{
	return capture_want_scripts(files->capture, language, files->jobs);
}

void known_files_remove(struct known_files *files, u64 code)
{
	bpf_map_delete_elem(files->runtimes_map, &code);
	bpf_map_delete_elem(files->files_map, &code);
}

void known_files_answer(struct known_files *files, u64 question, const struct copy_answer *answer)
{
	int map = capture_copies_map(files->capture);

	if (answer)
		bpf_map_update_elem(map, &question, answer, BPF_ANY);
	else
		bpf_map_delete_elem(map, &question);
}

bool known_files_was_used(struct known_files *files, u64 code)
{
	struct known_file file;

	if (bpf_map_lookup_elem(files->files_map, &code, &file) || !file.used)
		return false;
	known_files_set(files, code, file.table);
	return true;
}
