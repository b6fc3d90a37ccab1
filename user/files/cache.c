#include "files/cache.h"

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
#include "base/write_path.h"

#define MAGIC	    UINT64_C(0x6568636163667270) /* "prfcache" */
#define NO_BUILD_ID "file"
#define BOOT_ID	    "/proc/sys/kernel/random/boot_id"
#define NAME_SIZE   (BUILD_ID_TEXT_SIZE + 64)
/* What a killed run left half written is this old before another run removes it. */
#define ABANDONED_NS (600 * NS_PER_S)

static const char *const endings[] = {
	[CACHE_UNWIND] = "unwind", [CACHE_THOROUGH] = "derived", [CACHE_SYMBOLS] = "symbols",
	[CACHE_UNITS] = "units",   [CACHE_INFLATED] = "dwarf",	 [CACHE_KERNEL] = "kernel",
	[CACHE_TYPES] = "types",   [CACHE_RUNTIME] = "runtime",	 [CACHE_OUTLOOK] = "outlook",
	[CACHE_DIGEST] = "digest", [CACHE_KINDS] = "tmp",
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

bool cache_key_of_boot(struct cache_key *key, u64 variant)
{
	AUTO_BYTES byte_vec boot = { 0 };

	if (!read_file_at(AT_FDCWD, BOOT_ID, &boot, KIB))
		return false;
	*key = (struct cache_key){ .variant = XXH3_64bits_withSeed(boot.items, boot.len, variant) };
	return true;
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

static bool is_current(const struct trailer *trailer, u64 version)
{
	return trailer->magic == MAGIC && trailer->version == version;
}

bool cache_parse_entry(struct cursor bytes, u64 version, struct cursor *flat, const char **path)
{
	struct cursor body = cursor_slice(&bytes, cursor_left(&bytes) - sizeof(struct trailer));
	u64 checksum = XXH3_64bits(body.at, cursor_left(&body));
	struct trailer trailer;

	cursor_copy(&bytes, &trailer, sizeof(trailer));
	*flat = cursor_slice(&body, trailer.flat_size);
	*path = cursor_string(&body);
	return !body.failed && is_current(&trailer, version) && trailer.checksum == checksum;
}

static int open_entry(struct cache *cache, const char *name, u64 *size)
{
	AUTO_CLOSE int fd = openat(cache->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || !is_ours_alone(&status) ||
	    (u64)status.st_size > cache->limit)
		return -1;
	*size = status.st_size;
	return take_fd(&fd);
}

/* Leaves the flat tables at the start of @bytes, and the path after them. */
static const char *read_entry(struct cache *cache, const char *name, byte_vec *bytes, bool use)
{
	u64 size = 0;
	AUTO_CLOSE int fd = open_entry(cache, name, &size);
	struct cursor flat;
	const char *path;

	if (fd < 0)
		return NULL;
	vec_reserve(bytes, size + READ_ALL_STEP);
	if (!read_all(fd, bytes, cache->limit) ||
	    !cache_parse_entry(cursor_over_bytes(bytes), cache->version, &flat, &path))
		return NULL;
	if (use)
		futimens(fd, NULL);
	bytes->len = cursor_left(&flat);
	return path;
}

u64 cache_entry_size(struct cache *cache, const struct cache_key *key, enum cache_kind kind)
{
	char name[NAME_SIZE];
	struct stat status;

	name_entry(name, key, kind);
	return cache && !fstatat(cache->fd, name, &status, AT_SYMLINK_NOFOLLOW) ? status.st_size
										: 0;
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

static bool has_checksum(int fd, u64 size, u64 expected)
{
	u8 block[64 * KIB];
	XXH3_state_t hash;
	ssize_t got = 0;

	XXH3_64bits_reset(&hash);
	for (; size && (got = read(fd, block, MIN(size, sizeof(block)))) > 0; size -= got)
		XXH3_64bits_update(&hash, block, got);
	return !size && XXH3_64bits_digest(&hash) == expected;
}

int cache_open_entry(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		     u64 *flat_size)
{
	char name[NAME_SIZE];
	struct trailer trailer;
	AUTO_CLOSE int fd = -1;
	u64 size = 0;

	name_entry(name, key, kind);
	fd = cache ? open_entry(cache, name, &size) : -1;
	size -= sizeof(trailer);
	if (fd < 0 || pread(fd, &trailer, sizeof(trailer), (off_t)size) != sizeof(trailer) ||
	    !is_current(&trailer, cache->version) || trailer.flat_size > size ||
	    !has_checksum(fd, size, trailer.checksum))
		return -1;
	*flat_size = trailer.flat_size;
	futimens(fd, NULL);
	return take_fd(&fd);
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

	if (!folder) {
		close_fd(&fd);
		return;
	}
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

/* Removes the least recently used entries until the rest fit. Returns the room that is left. */
static u64 make_room(struct cache *cache)
{
	CLEANUP(cache_entries_deinit) cache_entries entries = { 0 };
	u64 used = 0, now = realtime_ns();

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
	if (!folder || (!create && access(folder, F_OK) && errno == ENOENT))
		return NULL;
	TRY(error_wrap(folder_open(&fd, folder, create ? MISSING_MAKE_PRIVATE : MISSING_FAIL),
		       "the cache (--cache-dir) is not used"));
	if (fstat(fd, &status) || lstat(folder, &link) || !is_ours_alone(&status) ||
	    link.st_uid != geteuid())
		return error_new(
			"the cache folder %s is not trusted, because another user can write "
			"it; choose another with --cache-dir",
			folder);
	*cache = must_calloc(1, sizeof(**cache));
	**cache = (struct cache){ take_fd(&fd), own_version(), settings->size ?: DEFAULT_CACHE_SIZE,
				  PTHREAD_MUTEX_INITIALIZER };
	/* The limit may be lower than the last run's, and this one may store nothing. */
	if (create)
		(*cache)->room = make_room(*cache);
	return NULL;
}

void cache_close(struct cache *cache)
{
	if (cache)
		close(cache->fd);
	free(cache);
}

/* It has a name of its own. */
struct cache_draft {
	struct cache *cache;
	char name[NAME_SIZE];
	int fd;
	int failure; /* an errno */
	u64 size;
	XXH3_state_t *hash;
};

struct cache_draft *cache_draft_create(struct cache *cache)
{
	struct cache_draft *draft;

	if (!cache)
		return NULL;
	draft = must_calloc(1, sizeof(*draft));
	name_entry(draft->name,
		   &(struct cache_key){ .variant = monotonic_ns() ^ (u64)gettid() << 40 },
		   CACHE_KINDS);
	draft->cache = cache;
	draft->fd = openat(cache->fd, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	draft->failure = draft->fd < 0 ? errno : 0;
	draft->hash = XXH3_createState();
	if (!draft->hash)
		out_of_memory();
	XXH3_64bits_reset(draft->hash);
	return draft;
}

void cache_draft_destroy(struct cache_draft *draft)
{
	if (!draft)
		return;
	if (draft->fd >= 0)
		unlinkat(draft->cache->fd, draft->name, 0);
	close_fd(&draft->fd);
	XXH3_freeState(draft->hash);
	free(draft);
}

bool cache_draft_add(struct cache_draft *draft, const void *bytes, size_t size)
{
	if (!draft || draft->failure)
		return false;
	draft->size += size;
	XXH3_64bits_update(draft->hash, bytes, size);
	errno = EFBIG;
	if (draft->size > draft->cache->limit || !write_all(draft->fd, bytes, size))
		draft->failure = errno;
	return !draft->failure;
}

/* No fsync(): after a crash, the checksum tells. */
int cache_draft_commit(struct cache_draft *draft, const struct cache_key *key, enum cache_kind kind,
		       const char *path, u64 *flat_size)
{
	struct trailer trailer = { .magic = MAGIC };
	AUTO_CLOSE int fd = -1;
	char name[NAME_SIZE];
	struct cache *cache;

	if (!draft)
		return -1;
	cache = draft->cache;
	*flat_size = trailer.flat_size = draft->size;
	trailer.version = cache->version;
	cache_draft_add(draft, path, strlen(path) + 1);
	trailer.checksum = XXH3_64bits_digest(draft->hash);
	name_entry(name, key, kind);
	/* A worker may be given the descriptor, so it must not be the one that writes. */
	if (cache_draft_add(draft, &trailer, sizeof(trailer)))
		fd = open_entry(cache, draft->name, &(u64){ 0 });
	if (fd < 0 || renameat(cache->fd, draft->name, cache->fd, name)) {
		errno = draft->failure ?: errno;
		log_verbose("cannot keep the tables of %s in the cache: %m", path);
		return -1;
	}
	close_fd(&draft->fd);

	pthread_mutex_lock(&cache->lock);
	cache->room = draft->size <= cache->room ? cache->room - draft->size : make_room(cache);
	pthread_mutex_unlock(&cache->lock);
	return take_fd(&fd);
}

void cache_store(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		 const char *path, const byte_vec *flat)
{
	struct cache_draft *draft = cache_draft_create(cache);
	int fd;

	cache_draft_add(draft, flat->items, flat->len);
	fd = cache_draft_commit(draft, key, kind, path, &(u64){ 0 });
	close_fd(&fd);
	cache_draft_destroy(draft);
}
