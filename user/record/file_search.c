#include "record/file_search.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>

#include "abi.h"
#include "base/prefix.h"
#include "files/untrusted_path.h"
#include "process/pinning.h"
#include "process/procfs.h"

#define LIBRARY_FOLDERS                                                                         \
	"/usr/local/lib:/usr/local/lib64:/usr/lib/" MULTIARCH ":/lib/" MULTIARCH ":/usr/lib64:" \
	"/lib64:/usr/lib:/lib"

/* A job for the inspector's thread, which may use the binaries while the main thread waits. */
struct file_search {
	struct job job;
	struct binaries *binaries;
	struct code_owner owner;
	const char *command, *name;
	struct binary **binary;
	struct error *error;
};

typedef struct binary *folder_search(const struct file_search *search, const char *folder,
				     const char *name);

/* "libc" is libc.so.6 and libc-2.31.so, but not libcap.so.2 or libc-client.so. */
static bool is_called(const char *file, const char *name)
{
	const char *rest;

	if (!starts_with(file, name))
		return false;
	rest = file + strlen(name);
	if (!*rest || !strcmp(rest, " (deleted)") || !strncmp(rest, ".so", 3))
		return true;
	return (*rest == '-' || *rest == '.') && isdigit((u8)rest[1]) && strstr(file, ".so");
}

/* What the process has mapped is the right file, even if another has taken its path. */
static struct binary *find_mapped(const struct file_search *search, const char *name)
{
	const struct code_owner *owner = &search->owner;
	struct address_space *space =
		owner->thread.pid ? procfs_read_maps(owner->inspector, owner->thread) : NULL;
	struct binary *found = NULL;

	if (!space)
		return NULL;
	vec_for_each(mapping, &space->mappings) {
		const char *path = mapping->file ? mapping->file->path : "";

		if (!found && is_called(*name == '/' ? path : basename(path), name))
			found = pin_mapping(search->binaries, owner, mapping);
	}
	address_space_put(space);
	return found;
}

/* PATH has scripts too, and libc.so is one for the linker. */
static struct binary *only_elf(struct binary *binary)
{
	struct file_facts facts;
	AUTO_CLOSE int fd = binary ? opener_open(binary_route(binary), false, &facts) : -1;

	return fd >= 0 && facts.is_elf ? binary : NULL;
}

static struct binary *find_in(const struct file_search *search, const char *folder,
			      const char *name)
{
	AUTO_FREE char *path = must_asprintf("%s/%s", folder, name);

	return only_elf(pin_path(search->binaries, &search->owner, path));
}

/* Of several versions, the highest. */
static struct binary *find_library_in(const struct file_search *search, const char *folder,
				      const char *name)
{
	const struct code_owner *owner = &search->owner;
	AUTO_CLOSE int root_fd =
		owner->thread.pid ? inspect_link(owner->inspector, owner->thread, "root") : -1;
	struct stat status;
	struct route route = { &search->binaries->pool->stalls, JOB_PATIENCE_MS, root_fd, folder };
	AUTO_CLOSE int fd = pin_untrusted_path(route, S_IFDIR, &status);
	AUTO_FREE struct dirent **entries = NULL;
	int count = fd < 0 ? 0 : scandirat(fd, ".", &entries, NULL, versionsort);
	struct binary *found = NULL;

	while (count-- > 0) {
		if (!found && is_called(entries[count]->d_name, name))
			found = find_in(search, folder, entries[count]->d_name);
		free(entries[count]);
	}
	return found;
}

static struct binary *find_along(const struct file_search *search, const char *folders,
				 folder_search *look, const char *name)
{
	AUTO_FREE char *copy = must_strdup(folders ?: "");
	struct binary *found = NULL;

	for (char *rest = copy, *folder; !found && (folder = strsep(&rest, ":"));)
		found = *folder ? look(search, folder, name) : NULL;
	return found;
}

static struct binary *find_by_name(const struct file_search *search, const char *name)
{
	const char *command = search->command;
	struct binary *found;

	if (command && strchr(command, '/') && !strcmp(basename(command), name))
		return only_elf(pin_path(search->binaries, &search->owner, command));
	found = find_along(search, getenv("PATH"), find_in, name);
	if (!found)
		found = find_along(search, getenv("LD_LIBRARY_PATH"), find_library_in, name);
	if (!found)
		found = find_along(search, LIBRARY_FOLDERS, find_library_in, name);
	return found ?: find_in(search, ".", name);
}

static struct error *look_for(const struct file_search *search, const char *name,
			      struct binary **binary)
{
	*binary = find_mapped(search, name);
	if (*binary && (*binary)->kind == BINARY_MISSING)
		return error_new("%s, which pid %u has mapped, is out of reach; run as root",
				 (*binary)->path, search->owner.thread.pid);
	if (!*binary && !strchr(name, '/')) {
		*binary = find_by_name(search, name);
		return *binary ? NULL
			       : error_new("no program in PATH and no library is called %s; "
					   "give the file's path",
					   name);
	}
	*binary = *binary ?: pin_path(search->binaries, &search->owner, name);
	if (!*binary)
		return error_new("there is no file %s; give the path of a program or library",
				 name);
	if (!only_elf(*binary))
		return error_new("%s is not a readable ELF file; name a program or library", name);
	return NULL;
}

static void run_search(struct job *job)
{
	struct file_search *search = container_of(job, struct file_search, job);

	search->error = look_for(search, search->name, search->binary);
}

struct error *find_file(struct binaries *binaries, struct inspector *inspector, u32 pid,
			const char *command, const char *name, struct binary **binary)
{
	struct file_search search = {
		{ run_search, job_nothing },
		binaries,
		{ inspector, { pid, pid ? procfs_living_thread(pid) : 0 } },
		command,
		name,
		binary,
	};

	jobs_finish(inspector->jobs);
	jobs_submit(inspector->jobs, &search.job);
	jobs_finish(inspector->jobs);
	return search.error;
}
