#include "daemon/archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/write_path.h"
#include "format/pprof.h"
#include "parse/archive_name.h"

#define WAITING_BUDGET (8 * MIB)

struct kept_file {
	s64 written_ns; /* by the clock that counts from boot, so that no jump ages a file */
	u64 start_ns;	/* names it */
	u64 size;
};

struct archive {
	const struct archive_settings *settings;
	char *place;
	struct outbox *outbox;
	/* The outbox's thread's: */
	VEC(struct kept_file) files; /* oldest first; listed only if there is a limit */
	u64 size;
};

static bool has_limit(const struct archive *archive)
{
	return archive->settings->keep_ns || archive->settings->max_size;
}

static char *path_of(const struct archive *archive, u64 start_ns)
{
	AUTO_FREE char *name = archive_name(start_ns);

	return must_asprintf("%s/%s", archive->settings->folder, name);
}

static void keep(struct archive *archive, struct kept_file file)
{
	if (!has_limit(archive))
		return;
	vec_push(&archive->files, file);
	archive->size += file.size;
}

static int oldest_first(const void *left, const void *right)
{
	const struct kept_file *a = left, *b = right;

	return COMPARE(a->written_ns, b->written_ns) ?: COMPARE(a->start_ns, b->start_ns);
}

static void list_earlier_files(struct archive *archive, int folder_fd)
{
	s64 now = (s64)clock_ns(CLOCK_BOOTTIME), boot_ns = (s64)realtime_ns() - now;
	int fd = openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	struct stat status;
	u64 start_ns;

	if (!folder) {
		close_fd(&fd);
		return;
	}
	while ((entry = readdir(folder)))
		if (archive_name_parse(entry->d_name, &start_ns) &&
		    !fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
		    S_ISREG(status.st_mode))
			keep(archive, (struct kept_file){
					      MIN((s64)timespec_ns(status.st_mtim) - boot_ns, now),
					      start_ns, status.st_size });
	closedir(folder);
	vec_sort(&archive->files, oldest_first);
}

static bool is_beyond_limits(const struct archive *archive, const struct kept_file *file,
			     u64 coming)
{
	const struct archive_settings *settings = archive->settings;

	return (settings->max_size && archive->size + coming > settings->max_size) ||
	       (settings->keep_ns &&
		(u64)((s64)clock_ns(CLOCK_BOOTTIME) - file->written_ns) > settings->keep_ns);
}

/* Before a file of @coming bytes is written, so that a full disk gets the room too. */
static void prune(struct archive *archive, int folder, u64 coming)
{
	struct kept_file *files = archive->files.items;
	size_t gone = 0;

	for (; gone < archive->files.len && is_beyond_limits(archive, &files[gone], coming);
	     gone++) {
		AUTO_FREE char *path = path_of(archive, files[gone].start_ns);

		if (unlinkat(folder, basename(path), 0) && errno != ENOENT)
			log_warning("cannot remove the old profile %s: %m", path);
		archive->size -= files[gone].size;
	}
	vec_remove(&archive->files, 0, gone);
}

/* After the clock has gone back, a name may be taken. */
static char *free_path(const struct archive *archive, u64 *start_ns)
{
	for (struct stat status;; *start_ns += NS_PER_MS) {
		char *path = path_of(archive, *start_ns);

		if (lstat(path, &status))
			return path;
		free(path);
	}
}

static struct error *write_file(void *context, u32 thread, const struct parcel *parcel,
				struct retry *retry)
{
	CLEANUP(atomic_file_deinit) struct atomic_file file = { 0 };
	struct archive *archive = context;
	u64 start_ns = parcel->start_ns;
	AUTO_FREE char *path = free_path(archive, &start_ns);
	AUTO_CLOSE int folder = -1;

	(void)thread;
	retry->is_wanted = true;
	TRY(folder_open(&folder, archive->settings->folder, MISSING_MAKE_FOR_USER));
	prune(archive, folder, parcel->bytes.len);
	TRY(atomic_file_open_new(&file, path));
	fwrite(parcel->bytes.items, 1, parcel->bytes.len, file.stream);
	TRY(atomic_file_commit(&file));
	keep(archive,
	     (struct kept_file){ (s64)clock_ns(CLOCK_BOOTTIME), start_ns, parcel->bytes.len });
	log_verbose("wrote %s", path);
	return NULL;
}

static struct error *set_up(struct archive *archive)
{
	CLEANUP(atomic_file_deinit) struct atomic_file trial = { 0 };
	AUTO_FREE char *path = free_path(archive, &(u64){ realtime_ns() });
	AUTO_CLOSE int folder = -1;

	TRY(folder_open(&folder, archive->settings->folder, MISSING_MAKE_FOR_USER));
	TRY(atomic_file_open_new(&trial, path));
	if (has_limit(archive))
		list_earlier_files(archive, folder);
	return outbox_create(&archive->outbox,
			     (struct courier){ archive->place, write_file, archive, WAITING_BUDGET,
					       .threads = 1 });
}

struct error *archive_create(struct archive **result, const struct archive_settings *settings)
{
	struct archive *archive = must_calloc(1, sizeof(*archive));
	struct error *error;

	archive->settings = settings;
	archive->place = must_asprintf("the folder %s", settings->folder);
	error = set_up(archive);
	if (error)
		error_free(archive_close(archive));
	else
		*result = archive;
	return error;
}

struct error *archive_close(struct archive *archive)
{
	struct error *error;

	if (!archive)
		return NULL;
	error = outbox_close(archive->outbox);
	vec_deinit(&archive->files);
	free(archive->place);
	free(archive);
	return error;
}

void archive_add(struct archive *archive, const struct profile *profile)
{
	struct parcel parcel = { .start_ns = profile->info.start_ns };

	pprof_pack(profile, &parcel.bytes);
	outbox_put(archive->outbox, &parcel, 1);
}

struct outbox_totals archive_totals(struct archive *archive)
{
	return outbox_totals(archive->outbox);
}
