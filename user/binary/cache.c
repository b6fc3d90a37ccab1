#include "binary/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/io.h"
#include "base/log.h"

#define MAGIC	    UINT64_C(0x6568636163667270) /* "prfcache" */
#define NO_BUILD_ID "file"
#define NAME_SIZE   (BUILD_ID_TEXT_SIZE + 64)
/* What a killed run left half written is this old before another run removes it. */
#define ABANDONED_NS (600 * NS_PER_S)

static const char *const endings[] = {
	[CACHE_UNWIND] = "unwind", [CACHE_SYMBOLS] = "symbols", [CACHE_UNITS] = "units",
	[CACHE_KERNEL] = "kernel", [CACHE_KINDS] = "tmp",
};

/* An entry is the flat tables, the binary's path, and then this. */
struct trailer {
	u64 flat_size;
	u64 checksum; /* of all before the trailer */
	u64 version;
	u64 magic;
};

struct cache {
	int fd;
	u64 version;
	u64 limit;
	pthread_mutex_t lock;
	u64 room; /* what may be stored before the folder must be measured again */
};

char *cache_folder(const struct cache_settings *settings)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	const struct passwd *account;
	struct stat status;

	if (settings->folder)
		return must_strdup(settings->folder);
	if (base && *base == '/')
		return must_asprintf("%s/profile", base);
	/* sudo may have left us the invoking user's HOME. */
	if (!home || stat(home, &status) || status.st_uid != geteuid()) {
		account = getpwuid(geteuid());
		home = account ? account->pw_dir : NULL;
	}
	return home ? must_asprintf("%s/.cache/profile", home) : NULL;
}

static bool is_ours_alone(const struct stat *status)
{
	return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Our own build ID: it changes with whatever could change a table. */
static u64 own_version(void)
{
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct elf_links links;

	elf_links_read(fd, &links);
	return XXH3_64bits(links.build_id, strlen(links.build_id)) ^
	       XXH3_64bits(VERSION, sizeof(VERSION));
}

static void name_entry(char *name, const struct cache_key *key, enum cache_kind kind)
{
	snprintf(name, NAME_SIZE, "%s-%016" PRIx64 ".%s",
		 *key->build_id ? key->build_id : NO_BUILD_ID, key->variant, endings[kind]);
}

/* The kind of entry that has this name; CACHE_KINDS for a half-written one; else -1. */
static int kind_of_name(const char *name)
{
	const char *hex = "0123456789abcdef";
	size_t id_length = strncmp(name, NO_BUILD_ID, strlen(NO_BUILD_ID)) ? strspn(name, hex)
									   : strlen(NO_BUILD_ID);

	name += id_length;
	if (!id_length || *name++ != '-' || strspn(name, hex) != 16 || name[16] != '.')
		return -1;
	for (int kind = 0; kind <= CACHE_KINDS; kind++)
		if (!strcmp(name + 17, endings[kind]))
			return kind;
	return -1;
}

static u64 checksum(const void *flat, size_t flat_size, const char *path)
{
	return XXH3_64bits_withSeed(path, strlen(path), XXH3_64bits(flat, flat_size));
}

bool cache_parse_entry(struct cursor bytes, u64 version, struct cursor *flat, const char **path)
{
	struct cursor body = cursor_slice(&bytes, cursor_left(&bytes) - sizeof(struct trailer));
	struct trailer trailer;

	cursor_copy(&bytes, &trailer, sizeof(trailer));
	*flat = cursor_slice(&body, trailer.flat_size);
	*path = cursor_string(&body);
	return !body.failed && trailer.magic == MAGIC && trailer.version == version &&
	       trailer.checksum == checksum(flat->at, cursor_left(flat), *path);
}

/* Leaves the flat tables at the start of @bytes, and the path after them. */
static const char *read_entry(struct cache *cache, const char *name, byte_vec *bytes, bool use)
{
	AUTO_CLOSE int fd = openat(cache->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;
	struct cursor flat;
	const char *path;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || !is_ours_alone(&status) ||
	    (u64)status.st_size > cache->limit)
		return NULL;
	vec_reserve(bytes, (size_t)status.st_size + READ_ALL_STEP);
	if (!read_all(fd, bytes, cache->limit) ||
	    !cache_parse_entry(cursor_over_bytes(bytes), cache->version, &flat, &path))
		return NULL;
	if (use)
		futimens(fd, NULL);
	bytes->len = cursor_left(&flat);
	return path;
}

bool cache_load(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		byte_vec *flat)
{
	char name[NAME_SIZE];

	name_entry(name, key, kind);
	flat->len = 0;
	if (cache && read_entry(cache, name, flat, true))
		return true;
	flat->len = 0;
	return false;
}

char *cache_describe(struct cache *cache, const struct cache_entry *entry)
{
	AUTO_BYTES byte_vec bytes = { 0 };
	const char *path = read_entry(cache, entry->name, &bytes, false);

	return path ? must_strdup(path) : NULL;
}

static int least_recent_first(const void *a, const void *b)
{
	return COMPARE(((const struct cache_entry *)a)->used_ns,
		       ((const struct cache_entry *)b)->used_ns);
}

void cache_list(struct cache *cache, cache_entries *entries)
{
	int fd = cache ? openat(cache->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *file;
	struct stat status;

	if (!folder)
		return;
	while ((file = readdir(folder)))
		if (kind_of_name(file->d_name) >= 0 &&
		    !fstatat(fd, file->d_name, &status, AT_SYMLINK_NOFOLLOW))
			vec_push(entries, { must_strdup(file->d_name), (u64)status.st_size,
					    timespec_ns(status.st_mtim) });
	closedir(folder);
	vec_sort(entries, least_recent_first);
}

void cache_entries_deinit(cache_entries *entries)
{
	vec_for_each(entry, entries)
		free(entry->name);
	vec_deinit(entries);
}

struct error *cache_remove(struct cache *cache, const struct cache_entry *entry)
{
	if (unlinkat(cache->fd, entry->name, 0) && errno != ENOENT)
		return error_errno("cannot remove %s from the cache", entry->name);
	return NULL;
}

/* Removes the least recently used entries until @size more fits. Returns the room that is left. */
static u64 make_room(struct cache *cache, u64 size)
{
	CLEANUP(cache_entries_deinit) cache_entries entries = { 0 };
	u64 used = size, now = realtime_ns();

	cache_list(cache, &entries);
	vec_for_each(entry, &entries)
		used += entry->size;
	vec_for_each(entry, &entries) {
		bool unfinished = kind_of_name(entry->name) == CACHE_KINDS;

		if (unfinished ? entry->used_ns + ABANDONED_NS > now : used <= cache->limit)
			continue;
		error_free(cache_remove(cache, entry));
		used -= entry->size;
	}
	/* Other runs store too, so look again before long. */
	return MIN(cache->limit - MIN(used, cache->limit), cache->limit / 16);
}

struct error *cache_open(struct cache **cache, const struct cache_settings *settings, bool create)
{
	AUTO_FREE char *folder = settings->disabled ? NULL : cache_folder(settings);
	AUTO_CLOSE int fd = -1;
	struct stat status, link;

	*cache = NULL;
	if (!folder)
		return NULL;
	if (create)
		make_folders(folder, S_IRWXU);
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT && !create)
		return NULL;
	if (fd < 0 || fstat(fd, &status) || lstat(folder, &link))
		return error_new(
			"cannot use the cache folder %s: %m; choose another with --cache-dir",
			folder);
	if (!is_ours_alone(&status) || link.st_uid != geteuid())
		return error_new(
			"the cache folder %s is not trusted, because another user can write "
			"it; choose another with --cache-dir",
			folder);
	*cache = must_calloc(1, sizeof(**cache));
	**cache = (struct cache){ take_fd(&fd), own_version(), settings->size ?: DEFAULT_CACHE_SIZE,
				  PTHREAD_MUTEX_INITIALIZER };
	/* The limit may be lower than the last run's, and this one may store nothing. */
	if (create)
		(*cache)->room = make_room(*cache, 0);
	return NULL;
}

void cache_close(struct cache *cache)
{
	if (cache)
		close(cache->fd);
	free(cache);
}

static bool write_entry(struct cache *cache, const char *name, const char *path,
			const byte_vec *flat)
{
	struct trailer trailer = { flat->len, checksum(flat->items, flat->len, path),
				   cache->version, MAGIC };
	AUTO_CLOSE int fd = openat(cache->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	/* No fsync(): after a crash, the checksum tells. */
	return fd >= 0 && write_all(fd, flat->items, flat->len) &&
	       write_all(fd, path, strlen(path) + 1) && write_all(fd, &trailer, sizeof(trailer));
}

void cache_store(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		 const char *path, const byte_vec *flat)
{
	u64 size = flat->len + strlen(path) + 1 + sizeof(struct trailer);
	char name[NAME_SIZE], temporary[NAME_SIZE];
	struct cache_key unique = *key;

	if (!cache || size > cache->limit)
		return;
	unique.variant = monotonic_ns() ^ (u64)gettid() << 40;
	name_entry(temporary, &unique, CACHE_KINDS);
	name_entry(name, key, kind);

	pthread_mutex_lock(&cache->lock);
	cache->room = size <= cache->room ? cache->room - size : make_room(cache, size);
	if (!write_entry(cache, temporary, path, flat) ||
	    renameat(cache->fd, temporary, cache->fd, name)) {
		log_verbose("cannot keep the tables of %s in the cache: %m", path);
		unlinkat(cache->fd, temporary, 0);
	}
	pthread_mutex_unlock(&cache->lock);
}
