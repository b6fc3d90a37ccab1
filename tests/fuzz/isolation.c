/*
 * An input holds pids, paths and addresses, and none of them may lead to the machine that the
 * fuzzer runs on. The linker puts these in the place of the functions that would go there.
 */
#include <sys/uio.h>

#include "capture/capture.h"
#include "process/pinning.h"
#include "process/procfs.h"
#include "symbol/kallsyms.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int __wrap_capture_files_map(const struct capture *capture)
{
	return -1;
}

int __wrap_capture_tables_map(const struct capture *capture)
{
	return -1;
}

struct address_space *__wrap_procfs_read_maps(u32 tid)
{
	return NULL;
}

ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *to, unsigned long to_count,
				const struct iovec *from, unsigned long from_count,
				unsigned long flags)
{
	return -1;
}

struct binary *__wrap_pin_mapping(struct binaries *binaries, const struct code_owner *owner,
				  const struct mapping *mapping)
{
	return binaries_missing(binaries, mapping->file->path, mapping->file->inode);
}

struct binary *__wrap_pin_jit(struct binaries *binaries, const struct code_owner *owner, u64 image)
{
	struct binary jit = { BINARY_JIT, { .inode = image }, .path = "[jit]", -1, -1 };

	return binaries_find(binaries, &jit.identity) ?: binaries_add(binaries, &jit);
}

void __wrap_kallsyms_read(struct kallsyms *list, struct cache *cache)
{
}

bool __wrap_kallsyms_modules_changed(const struct kallsyms *list)
{
	return false;
}
