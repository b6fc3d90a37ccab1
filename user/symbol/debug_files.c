#include "symbol/debug_files.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/prefix.h"
#include "files/untrusted_path.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* One search for one file. */
struct lookup {
	const struct debug_search *search;
	const struct binary *binary;
	const char *build_id; /* that the file must have; if empty, */
	u32 crc;	      /* its checksum must be this */
	int root_fd;	      /* of the places being tried */
	/* The result: */
	int fd;
	char *real_path; /* without links, from our root; or NULL */
	int found_in;	 /* the root_fd of its place */
	char *path;
	struct file_facts facts;
};

static void lookup_deinit(struct lookup *lookup)
{
	close_fd(&lookup->fd);
	free(lookup->path);
	free(lookup->real_path);
}

static bool path_of_fd(int fd, char path[static PATH_MAX])
{
	AUTO_FREE char *link = must_asprintf("/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, path, PATH_MAX - 1);

	path[MAX(length, 0)] = '\0';
	return length > 0;
}

/* Keeps @candidate, whose facts are in @lookup, if it is the file sought; else closes it. */
static void consider(struct lookup *lookup, int candidate, const char *path, bool quiet)
{
	const struct file_facts *facts = &lookup->facts;
	AUTO_CLOSE int fd = candidate;
	const char *fault = NULL;

	if (fd < 0)
		return;
	if (!facts->is_elf)
		fault = "it is not an ELF file";
	else if (*lookup->build_id ? strcmp(facts->links.build_id, lookup->build_id) != 0
				   : !facts->has_crc || facts->crc != lookup->crc)
		fault = "it is from another build";
	if (fault) {
		if (!quiet)
			log_warning("%s is not used as the debug file of %s: %s", path,
				    lookup->binary->path, fault);
		return;
	}
	if (!quiet)
		log_verbose("debug file for %s: %s", lookup->binary->path, path);
	lookup->fd = take_fd(&fd);
	lookup->found_in = lookup->root_fd;
	lookup->path = must_strdup(path);
}

static PRINTF_LIKE(2) void try_path(struct lookup *lookup, const char *format, ...)
{
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int pinned = -1;
	struct file_identity identity;
	char real[PATH_MAX];
	struct stat status;
	va_list args;

	if (lookup->fd >= 0)
		return;
	va_start(args, format);
	if (vasprintf(&path, format, args) < 0)
		out_of_memory();
	va_end(args);
	pinned = pin_untrusted_path(route_beside(lookup->binary, lookup->root_fd, path), S_IFREG,
				    &status);
	if (pinned < 0)
		return;
	identity = file_identity_of(&status);
	if (!memcmp(&identity, &lookup->binary->identity, sizeof(identity)))
		return;
	consider(lookup,
		 opener_open(route_beside(lookup->binary, pinned, path), !*lookup->build_id,
			     &lookup->facts),
		 path, lookup->search->quiet);
	if (lookup->fd >= 0 && path_of_fd(pinned, real))
		lookup->real_path = must_strdup(real);
}

static void try_debuginfod(struct lookup *lookup)
{
	AUTO_CLOSE int fd = debuginfod_fetch(lookup->search->debuginfod, lookup->build_id,
					     lookup->binary->path);

	if (!file_facts_read(fd, false, &lookup->facts))
		return;
	/* The library notes each use in the file's times, which must not make it new to us. */
	lookup->facts.status.st_ctim = lookup->facts.status.st_mtim;
	consider(lookup, take_fd(&fd), "debuginfod's file", false);
}

static void try_build_id(struct lookup *lookup, const char *debug_dir)
{
	if (*lookup->build_id)
		try_path(lookup, "%s/.build-id/%.2s/%s.debug", debug_dir, lookup->build_id,
			 lookup->build_id + 2);
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

/* The places of a file that the file at @from links to as @link, in the root at hand. */
static void try_root(struct lookup *lookup, const char *from, const char *link)
{
	int length = folder_length(from);

	try_build_id(lookup, SYSTEM_DEBUG_DIR);
	if (*link == '/') {
		try_path(lookup, "%s", link);
	} else if (*link && *from == '/') {
		try_path(lookup, "%.*s/%s", length, from, link);
		try_path(lookup, "%.*s/.debug/%s", length, from, link);
		try_path(lookup, SYSTEM_DEBUG_DIR "%.*s/%s", length, from, link);
	}
}

static void try_debug_dir(struct lookup *lookup, const char *dir, const char *from,
			  const char *link)
{
	lookup->root_fd = -1;
	try_build_id(lookup, dir);
	if (!*link)
		return;
	try_path(lookup, "%s/%s", dir, basename(link));
	/* What a binary says must not lead out of the folder. */
	if (*link != '/' && !strstr(link, "..") && !strstr(from, "/../"))
		try_path(lookup, "%s%.*s/%s", dir, folder_length(from), from, link);
}

static void try_everywhere(struct lookup *lookup, const char *from, const char *link)
{
	const struct debug_search *search = lookup->search;
	bool is_contained = lookup->binary->root_fd >= 0;

	lookup->root_fd = lookup->binary->root_fd;
	try_root(lookup, from, link);
	vec_for_each(dir, &search->settings->debug_dirs)
		try_debug_dir(lookup, *dir, from, link);
	/* In our own root, what a contained process says is at a path means nothing. */
	lookup->root_fd = -1;
	if (is_contained)
		try_build_id(lookup, SYSTEM_DEBUG_DIR);
	if (lookup->fd >= 0 || !*lookup->build_id)
		return;
	if (search->debuginfod)
		try_debuginfod(lookup);
	else if (search->lacks_file)
		*search->lacks_file = true;
}

/*
 * A relative @link starts where the @debug file really is, which is not where a symbolic link in
 * .build-id/ is, and in the root where that file was found.
 */
static void try_relative(struct lookup *lookup, const struct lookup *debug, const char *link)
{
	const char *real = debug->real_path, *from;
	int root_fd = debug->found_in;
	char root[PATH_MAX] = "/";

	if (!*link || *link == '/' || !real || (root_fd >= 0 && !path_of_fd(root_fd, root)) ||
	    !starts_with(real, root))
		return;
	from = root[1] ? real + strlen(root) : real;
	lookup->root_fd = root_fd;
	try_path(lookup, "%.*s/%s", folder_length(from), from, link);
}

char *debug_file_path(const struct source *source)
{
	char path[PATH_MAX];

	if (source->fds[FILE_DEBUG] < 0 || !path_of_fd(source->fds[FILE_DEBUG], path))
		return NULL;
	return must_strdup(path);
}

bool find_debug_files(const struct debug_search *search, struct source *source)
{
	const struct elf_links *links = &source->links;
	const char *path = source->binary->path;
	CLEANUP(lookup_deinit)
	struct lookup debug = { search, source->binary, links->build_id, links->debug_crc,
				.fd = -1 };
	CLEANUP(lookup_deinit) struct lookup shared = { search, source->binary, .fd = -1 };
	AUTO_FREE char *usual_name = must_asprintf("%s.debug", basename(path));

	if (!links->has_dwarf && (*links->build_id || *links->debug_link))
		try_everywhere(&debug, path, *links->debug_link ? links->debug_link : usual_name);
	if (debug.fd >= 0) {
		source->is_deflated = debug.facts.links.has_compressed_dwarf;
		source_add_file(source, FILE_DEBUG, take_fd(&debug.fd), &debug.facts.status,
				debug.path);
		links = &debug.facts.links;
		path = debug.path;
	}
	shared.build_id = links->shared_build_id;
	if (*shared.build_id) {
		try_relative(&shared, &debug, links->shared_link);
		try_everywhere(&shared, path, links->shared_link);
	}
	if (shared.fd >= 0)
		source_add_file(source, FILE_SHARED_DEBUG, take_fd(&shared.fd),
				&shared.facts.status, shared.path);
	return links->has_dwarf;
}
