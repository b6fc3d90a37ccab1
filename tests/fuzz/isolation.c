/*
 * An input holds pids, paths and addresses, and none of them may lead to the machine that the
 * fuzzer runs on. The linker puts these in the place of the functions that would go there.
 */
#include "capture/capture.h"
#include "process/pinning.h"
#include "process/procfs.h"
#include "runtime/lineage.h"
#include "symbol/kallsyms.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

bool __wrap_capture_has_bpf(const struct capture *capture)
{
	return true;
}

int __wrap_capture_files_map(const struct capture *capture)
{
	return -1;
}

int __wrap_capture_runtimes_map(const struct capture *capture)
{
	return -1;
}

int __wrap_capture_tables_map(const struct capture *capture)
{
	return -1;
}

struct address_space *__wrap_procfs_read_maps(struct inspector *inspector, struct thread_id thread)
{
	return NULL;
}

void __wrap_inspect_memory(struct inspector *inspector, struct memory_read *reads, size_t count)
{
}

void __wrap_open_file_links(struct file_links *const *links, size_t count)
{
}

struct binary __wrap_reach_file(struct stalls *stalls, const struct file_links *links,
				const struct wanted_file *wanted)
{
	const struct mapped_file *file = wanted->mapping.file;

	return file ? missing_binary(file->path, file->inode) : missing_binary("", 0);
}

bool __wrap_map_place_init(struct map_place *place, const struct code_owner *owner,
			   struct stalls *stalls)
{
	return owner->thread.pid % 2;
}

bool __wrap_procfs_read_birth(struct inspector *inspector, u32 pid, struct task_birth *birth)
{
	return false;
}

u64 __wrap_procfs_start_time(struct inspector *inspector, u32 pid)
{
	return 0;
}

struct jitdump *__wrap_lineage_pin_dump(const struct lineage *lineage,
					const struct mapped_dump *mapped,
					const struct code_owner *owner, u32 *generation)
{
	return NULL;
}

void __wrap_kallsyms_read(struct kallsyms *list, struct cache *cache)
{
}

bool __wrap_kallsyms_modules_changed(const struct kallsyms *list)
{
	return false;
}
