#include "symbol/debug_files.h"

#include <errno.h>
#include <limits.h>

#include "base/log.h"
#include "base/prefix.h"
#include "symbol/debug_places.h"

/* One search for one file. */
struct lookup {
	const struct debug_search *search;
	const struct binary *binary;
	const char *build_id; /* that the file must have; if empty, */
	u32 crc;	      /* its checksum must be this */
	int root_fd;	      /* of the place being tried */
	/* The result: */
	int fd;
	char *real_path; /* without links, from our root; or NULL */
	int found_in;	 /* the root_fd of its place */
	char *path;
	struct file_facts facts;
	char *refusal; /* of the first file that was there, and of no use */
};

static void lookup_deinit(struct lookup *lookup)
{
	close_fd(&lookup->fd);
	free(lookup->path);
	free(lookup->real_path);
	free(lookup->refusal);
}

static bool path_of_fd(int fd, char path[static PATH_MAX])
{
	AUTO_FREE char *link = must_asprintf("/proc/self/fd/%d", fd);
	ssize_t length = readlink(link, path, PATH_MAX - 1);

	path[MAX(length, 0)] = '\0';
	return length > 0;
}

static const char *find_fault(const struct lookup *lookup, int fd)
{
	const struct file_facts *facts = &lookup->facts;

	if (fd < 0)
		return "cannot be opened";
	if (!facts->is_elf)
		return "is not an ELF file";
	if (*lookup->build_id && !*facts->links.build_id)
		return "is damaged, or from another build";
	if (*lookup->build_id ? strcmp(facts->links.build_id, lookup->build_id) != 0
			      : !facts->has_crc || facts->crc != lookup->crc)
		return "is from another build";
	return NULL;
}

/* Keeps @candidate, whose facts are in @lookup, if it is the file sought; else closes it. */
static void consider(struct lookup *lookup, int candidate, const char *path, bool quiet)
{
	const char *fault = find_fault(lookup, candidate);
	AUTO_CLOSE int fd = candidate;

	if (fault) {
		if (!quiet)
			log_warning("%s is not used as the debug file of %s: it %s", path,
				    lookup->binary->path, fault);
		if (!lookup->refusal)
			lookup->refusal = must_asprintf("%s %s", path, fault);
		return;
	}
	if (!quiet)
		log_verbose("debug file for %s: %s", lookup->binary->path, path);
	lookup->fd = take_fd(&fd);
	lookup->found_in = lookup->root_fd;
	lookup->path = must_strdup(path);
}

static void try_place(struct lookup *lookup, const struct debug_place *place)
{
	AUTO_CLOSE int pinned = lookup->fd < 0 ? pin_debug_place(lookup->binary, place) : -1;
	char real[PATH_MAX];
	int fd;

	if (pinned < 0)
		return;
	fd = opener_open(route_beside(lookup->binary, pinned, place->path), !*lookup->build_id,
			 &lookup->facts);
	/* A stall has had its warning. */
	if (fd < 0 && errno == ETIMEDOUT)
		return;
	lookup->root_fd = place->root_fd;
	consider(lookup, fd, place->path, lookup->search->quiet);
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

static void try_everywhere(struct lookup *lookup, const char *from, const char *link)
{
	const struct debug_search *search = lookup->search;
	CLEANUP(debug_places_deinit)
	struct debug_places places = { lookup->binary, search->settings };

	debug_places_add_usual(&places, lookup->build_id, from, link);
	vec_for_each(place, &places.list)
		try_place(lookup, place);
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
	AUTO_FREE char *path = NULL;
	char root[PATH_MAX] = "/";

	if (!*link || *link == '/' || !real || (root_fd >= 0 && !path_of_fd(root_fd, root)) ||
	    !starts_with(real, root))
		return;
	from = root[1] ? real + strlen(root) : real;
	path = must_asprintf("%.*s/%s", folder_length(from), from, link);
	try_place(lookup, &(struct debug_place){ root_fd, path });
}

static char *describe_lack(const struct lookup *debug, const struct lookup *shared,
			   const char *shared_link)
{
	if (!debug->path && debug->refusal)
		return must_asprintf("%s; " RESTORE_DEBUG_FILE, debug->refusal);
	if (shared->path || !*shared->build_id)
		return NULL;
	if (shared->refusal)
		return must_asprintf("%s; " RESTORE_DEBUG_FILE, shared->refusal);
	return must_asprintf("its shared debug file %s is missing; " RESTORE_DEBUG_FILE,
			     shared_link);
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
	/* Stripping may leave the link behind, as in Debian's perl. */
	shared.build_id = links->has_dwarf ? links->shared_build_id : "";
	if (*shared.build_id) {
		try_relative(&shared, &debug, links->shared_link);
		try_everywhere(&shared, path, links->shared_link);
	}
	if (search->fault)
		*search->fault = describe_lack(&debug, &shared, links->shared_link);
	if (shared.fd >= 0)
		source_add_file(source, FILE_SHARED_DEBUG, take_fd(&shared.fd),
				&shared.facts.status, shared.path);
	return links->has_dwarf;
}
