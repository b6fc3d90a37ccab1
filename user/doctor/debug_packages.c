#include "doctor/debug_packages.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/io.h"
#include "binary/binary.h"
#include "files/untrusted_path.h"

#define LISTS_FOLDER  "/var/lib/dpkg/info"
#define MAX_LIST_SIZE (16 * MIB)
/* Of all lists together: a container chooses what they are. */
#define READING_BUDGET (256 * MIB)
/* The answer may be pasted into a shell, so nothing else is taken for a name. */
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789+-."

/* Debian makes NAME-dbgsym for each package, except where its maintainers keep an older name. */
static void name_debug_package(struct package_query *query, const char *owner)
{
	const char *python = strstr(owner, "python3."), *ending = "dbg";
	size_t length = strlen(owner);

	if (python) {
		owner = python;
		length = strcspn(python, "-");
	} else if (!fnmatch("openjdk-*-*", owner, 0)) {
		length = strlen("openjdk-") + strcspn(owner + strlen("openjdk-"), "-");
	} else if (strcmp(owner, "libc6") != 0) {
		ending = "dbgsym";
	}
	snprintf(query->package, sizeof(query->package), "%.*s-%s", (int)length, owner, ending);
}

/* "libc6:ARCH.list" is the list of libc6. NULL for any other kind of file. */
static char *owner_of_list(const char *file)
{
	int length;

	if (fnmatch("[a-z0-9]*.list", file, 0))
		return NULL;
	length = (int)MIN(strcspn(file, ":"), strlen(file) - strlen(".list"));
	return (int)strspn(file, NAME_CHARACTERS) < length ? NULL
							   : must_asprintf("%.*s", length, file);
}

/* Where /lib is a link to /usr/lib, a package may list its files under either. */
static struct cursor without_usr(struct cursor path)
{
	cursor_accept(&path, "/usr");
	return path;
}

static void search_list(struct cursor lines, const char *owner, struct package_query *queries,
			size_t count)
{
	while (cursor_left(&lines)) {
		struct cursor line = without_usr(cursor_until(&lines, '\n'));

		for (struct package_query *query = queries; query < queries + count; query++) {
			struct cursor path =
				without_usr(cursor_over(query->path, strlen(query->path)));

			if (cursor_left(&path) == cursor_left(&line) &&
			    !memcmp(path.at, line.at, cursor_left(&path)))
				name_debug_package(query, owner);
		}
	}
}

/* A package's name is not worth the wait for a server. */
static int open_if_local(struct stalls *stalls, int root_fd, const char *path, mode_t type)
{
	struct route route = { stalls, JOB_PATIENCE_MS, root_fd, path };
	struct stat status;
	AUTO_CLOSE int pinned = pin_untrusted_path(route, type, &status);

	return pinned < 0 || is_remote(status.st_dev) ? -1 : reopen_for_reading(pinned);
}

static bool read_list(struct stalls *stalls, DIR *folder, const char *file, byte_vec *text)
{
	AUTO_CLOSE int fd = open_if_local(stalls, dirfd(folder), file, S_IFREG);

	text->len = 0;
	return fd >= 0 && read_all(fd, text, MAX_LIST_SIZE);
}

void find_debug_packages(int root_fd, struct package_query *queries, size_t count)
{
	CLEANUP(stalls_deinit) struct stalls stalls = NO_STALLS;
	DIR *folder = fdopendir(open_if_local(&stalls, root_fd, LISTS_FOLDER, S_IFDIR));
	AUTO_BYTES byte_vec text = { 0 };
	const struct dirent *entry;
	size_t spent = 0;

	if (!folder)
		return;
	while (spent < READING_BUDGET && (entry = readdir(folder))) {
		AUTO_FREE char *owner = owner_of_list(entry->d_name);

		if (!owner)
			continue;
		if (read_list(&stalls, folder, entry->d_name, &text))
			search_list(cursor_over_bytes(&text), owner, queries, count);
		spent += text.len;
	}
	closedir(folder);
}
