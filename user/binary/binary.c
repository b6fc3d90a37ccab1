#include "binary/binary.h"

#include <elf.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/io.h"

#define VDSO_NAME "[vdso]"

struct listed_binary {
	struct file_identity identity;
	struct binary *binary;
};

void binaries_init(struct binaries *binaries, struct code_pool *pool)
{
	*binaries = (struct binaries){ TABLE_OF(struct listed_binary, binary), pool };
}

void binaries_deinit(struct binaries *binaries)
{
	while (binaries_count(binaries))
		binaries_retire(binaries, binaries_at(binaries, binaries_count(binaries) - 1));
	table_deinit(&binaries->by_identity);
}

static struct binary *find(const struct binaries *binaries, const struct file_identity *identity)
{
	struct listed_binary *listed = table_find(&binaries->by_identity, identity);

	return listed ? listed->binary : NULL;
}

/* No file is on device 0, which leaves room for what has only a name. */
static struct file_identity identity_by_name(const char *name, u64 inode)
{
	return (struct file_identity){ .inode = inode, .size = XXH3_64bits(name, strlen(name)) };
}

struct binary missing_binary(const char *path, u64 inode)
{
	return (struct binary){ .kind = BINARY_MISSING,
				.identity = identity_by_name(path, inode),
				.path = must_strdup(path),
				.fd = -1,
				.root_fd = -1 };
}

/* Deleting a file changes it, as an upgrade does to every running program. */
bool binary_is_intact(const struct binary *binary)
{
	const struct file_identity *pinned = &binary->identity;
	struct file_identity present;
	struct stat status;

	if (!pinned->device || !peek_status(binary->fd, &status))
		return true;
	present = file_identity_of(&status);
	return present.size == pinned->size && present.modified_ns == pinned->modified_ns &&
	       (present.changed_ns == pinned->changed_ns || !status.st_nlink);
}

const char *binary_debug_fault(const struct binary *binary)
{
	return binary->has_debug_fault ? binary->debug_fault : NULL;
}

void binary_note_debug_fault(struct binary *binary, const char *fault)
{
	if (binary->has_debug_fault)
		return;
	snprintf(binary->debug_fault, sizeof(binary->debug_fault), "%s", fault);
	binary->has_debug_fault = true;
}

static void close_descriptors(struct binary *binary)
{
	close_fd(&binary->fd);
	close_fd(&binary->root_fd);
}

/* The path follows it in one block, which code_put() frees. */
static struct binary *add(struct binaries *binaries, const struct binary *description)
{
	struct listed_binary *listed =
		table_insert(&binaries->by_identity, &description->identity, NULL);
	size_t path_size = strlen(description->path) + 1;
	struct binary *binary = must_calloc(1, sizeof(*binary) + path_size);

	memcpy(binary, description, sizeof(*binary));
	binary->path = memcpy(binary + 1, description->path, path_size);
	binary->stalls = &binaries->pool->stalls;
	code_list(&binary->code, binaries->pool, binary->fd >= 0);
	return listed->binary = binary;
}

struct binary *binaries_adopt(struct binaries *binaries, struct binary description)
{
	struct binary *known = find(binaries, &description.identity);
	int highest_fd = MAX(description.fd, description.root_fd);
	AUTO_FREE char *path = description.path;

	if (!known && (highest_fd < 0 || code_pool_has_room(binaries->pool, highest_fd)))
		return add(binaries, &description);
	close_descriptors(&description);
	return known ?: binaries_missing(binaries, path, description.identity.inode);
}

struct binary *binaries_missing(struct binaries *binaries, const char *path, u64 inode)
{
	struct binary missing = missing_binary(path, inode);
	struct binary *binary = find(binaries, &missing.identity) ?: add(binaries, &missing);

	free(missing.path);
	return binary;
}

static int copy_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	AUTO_CLOSE int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	/* The section headers are the last thing in the image. */
	if (fd < 0 ||
	    !write_all(fd, image, image->e_shoff + (size_t)image->e_shnum * image->e_shentsize))
		return -1;
	return take_fd(&fd);
}

struct binary *binaries_vdso(struct binaries *binaries)
{
	struct binary vdso = { .identity = identity_by_name(VDSO_NAME, 0), .root_fd = -1 };
	struct binary *found = find(binaries, &vdso.identity);

	if (found)
		return found;
	vdso.path = VDSO_NAME;
	vdso.fd = copy_vdso();
	vdso.kind = vdso.fd < 0 ? BINARY_MISSING : BINARY_ELF;
	return add(binaries, &vdso);
}

struct binary *binaries_at(const struct binaries *binaries, u32 index)
{
	return ((struct listed_binary *)table_at(&binaries->by_identity, index))->binary;
}

void binaries_retire(struct binaries *binaries, struct binary *binary)
{
	table_remove(&binaries->by_identity, &binary->identity);
	close_descriptors(binary);
	code_retire(&binary->code, binaries->pool);
}
