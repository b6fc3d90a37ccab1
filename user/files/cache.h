/*
 * The disk cache: one file for each kind of flat table of each binary. Any thread may use it.
 *
 * It is disposable. An entry that is damaged, or that another build of this program wrote, is a
 * miss, and is written again. Entries appear by rename(), so runs can share the folder. Nothing
 * that goes wrong here costs more than time and memory.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "files/elf_links.h"

#define DEFAULT_CACHE_SIZE (512 * MIB)

struct cache_settings {
	const char *folder; /* NULL for the default */
	u64 size;	    /* 0 for the default */
	bool disabled;
};

enum cache_kind {
	CACHE_UNWIND,
	CACHE_RUNTIME,
	CACHE_SYMBOLS,
	CACHE_UNITS,
	CACHE_INFLATED,
	CACHE_KERNEL,
	CACHE_TYPES,
	CACHE_OUTLOOK,
	CACHE_THOROUGH,
	CACHE_DIGEST,
	CACHE_KINDS,
};

struct cache_key {
	char build_id[BUILD_ID_TEXT_SIZE]; /* or "" */
	u64 variant;			   /* a hash of all else that the tables depend on */
};

struct cache_entry {
	char *name; /* in the folder */
	u64 size;
	u64 used_ns; /* in Unix time */
};

typedef VEC(struct cache_entry) cache_entries;

struct cache;

/* *cache is NULL if it is disabled or absent, or with an error. All functions take NULL. */
struct error *cache_open(struct cache **cache, const struct cache_settings *settings, bool create);
void cache_close(struct cache *cache);
/* The caller frees it. NULL if there is no home to put it in. */
char *cache_folder(const struct cache_settings *settings);

/* For what holds until the machine boots again, or @variant changes. False if we cannot tell. */
bool cache_key_of_boot(struct cache_key *key, u64 variant);

/* The memory that loading it would take; 0 if there is no such entry. */
u64 cache_entry_size(struct cache *cache, const struct cache_key *key, enum cache_kind kind);
/* Replaces @flat on a hit. */
bool cache_load(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		byte_vec *flat);
/* @path, the binary's, is for people. */
void cache_store(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		 const char *path, const byte_vec *flat);

/* For an entry that is too large to hold. The file starts with its flat tables; or -1. */
int cache_open_entry(struct cache *cache, const struct cache_key *key, enum cache_kind kind,
		     u64 *flat_size);

/* An entry that is being written. These take NULL too, which is what no cache gives. */
struct cache_draft *cache_draft_create(struct cache *cache);
void cache_draft_destroy(struct cache_draft *draft);
/* After a failure, _commit fails too. */
bool cache_draft_add(struct cache_draft *draft, const void *bytes, size_t size);
/* Returns what cache_open_entry() would: -1 after a failure. */
int cache_draft_commit(struct cache_draft *draft, const struct cache_key *key, enum cache_kind kind,
		       const char *path, u64 *flat_size);

/* Only files that we may have written, least recently used first. */
void cache_list(struct cache *cache, cache_entries *entries);
void cache_entries_deinit(cache_entries *entries);
/* The path that was stored with an entry, for the caller to free; NULL if it is not usable. */
char *cache_describe(struct cache *cache, const struct cache_entry *entry);
struct error *cache_remove(struct cache *cache, const struct cache_entry *entry);

/* Checks the bytes of an entry, and gives its parts. */
bool cache_parse_entry(struct cursor bytes, u64 version, struct cursor *flat, const char **path);
