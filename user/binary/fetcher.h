/*
 * Gets the flat tables of binaries, from the disk cache or else from a worker. It may block, so
 * each job thread has a fetcher of its own.
 */
#pragma once

#include "binary/binary.h"
#include "binary/worker.h"
#include "files/cache.h"
#include "tables/stored_flat.h"

/* Shared by all fetchers. */
struct fetcher_totals {
	atomic_ullong files_parsed, units_parsed, cache_hits;
};

struct fetcher {
	struct worker worker;
	struct cache *cache;
	struct fetcher_totals *totals;
};

/* The files of a binary, open for reading. */
struct source {
	struct binary *binary;
	int fds[MOST_REQUEST_FILES]; /* from opener_open() */
	struct cache *cache;	     /* for their digests; or NULL */
	struct elf_links links;	     /* of the binary itself */
	struct cache_key key;
	struct known_contents {
		struct file_identity identity;
		u64 digest;		/* or 0 */
	} contents[MOST_REQUEST_FILES]; /* that the key stands for */
	bool is_deflated;		/* the DWARF that the worker would be given */
	/* The last of them that is remote, if any. It takes the blame if the worker stalls. */
	u64 remote_device;
	char *remote_path;
};

/* A .dwo or .dwp file. It is no part of a source, whose key must be known before any unit is. */
struct split_file {
	int fd; /* from opener_open() */
	char *path;
	const char *fault; /* why there is no descriptor */
	struct known_contents contents;
	u64 variant; /* stands for those, and for its owner */
};

/* Fills in the last two. */
void split_file_identify(struct split_file *file, const struct stat *status);

/* Opens the binary's own file. Call _deinit even after a failure. */
struct error *source_init(struct source *source, struct binary *binary, struct cache *cache);
void source_deinit(struct source *source);
/* Takes @fd. The tables of a binary with a debug file are not those of the binary alone. */
void source_add_file(struct source *source, enum request_file file, int fd,
		     const struct stat *status, const char *path);
/* If so, that has had its warning. */
bool source_is_stalled(const struct source *source);

/* Asks the worker, whatever the cache has. */
struct error *fetcher_parse(struct fetcher *fetcher, const struct source *source,
			    enum request_type type, const u64_vec *arguments, byte_vec *flat);
/* For units, with @file too if it has a descriptor. */
struct error *fetcher_parse_split(struct fetcher *fetcher, const struct source *source,
				  const struct split_file *file, const u64_vec *ids,
				  byte_vec *flat);
bool fetcher_load_cached(struct fetcher *fetcher, const struct source *source, enum cache_kind kind,
			 byte_vec *flat);
/* Before asking for units: uses the cache's inflated copy of the DWARF, made if need be. */
void fetcher_prefer_inflated(struct fetcher *fetcher, struct source *source);
/* From the cache, or from the worker and into the cache. */
struct error *fetcher_get(struct fetcher *fetcher, const struct source *source,
			  enum cache_kind kind, byte_vec *flat);
/* The same, into an empty @stored. Large ones go straight to the cache, and are read from there. */
struct error *fetcher_get_symbols(struct fetcher *fetcher, struct source *source,
				  struct stored_flat *stored);
