#include "binary/fetcher.h"

#include "base/hash.h"
#include "base/io.h"
#include "base/usage.h"
#include "files/digest.h"

/* Smaller symbols are not worth a descriptor. */
#define LEAST_LEFT_ON_DISK MIB

static void vary(struct cache_key *key, const void *value, size_t size)
{
	key->variant = XXH3_64bits_withSeed(value, size, key->variant);
}

/* What one user's file put in the cache is never used for another's. */
static void vary_by_contents(struct cache_key *key, uid_t owner,
			     const struct known_contents *contents)
{
	vary(key, &owner, sizeof(owner));
	if (contents->digest)
		vary(key, &contents->digest, sizeof(contents->digest));
	else
		vary(key, &contents->identity, sizeof(contents->identity));
}

static void add_contents(struct source *source, enum request_file file, uid_t owner,
			 struct known_contents contents)
{
	source->contents[file] = contents;
	vary_by_contents(&source->key, owner, &contents);
}

/* A descriptor pins the inode, but not its contents: cp writes over them. */
static struct error *check_unchanged(const struct source *source)
{
	bool is_same = source->contents[FILE_MAIN].digest || binary_is_intact(source->binary);

	for (int file = 0; is_same && file < MOST_REQUEST_FILES; file++) {
		const struct known_contents *known = &source->contents[file];

		is_same = !known->digest ||
			  digest_holds(source->fds[file], &known->identity, known->digest);
	}
	return is_same ? NULL : error_new("it was overwritten before it could be read");
}

static u64 digest_of_binary(const struct source *source)
{
	struct binary *binary = source->binary;
	u64 digest = binary->digest;

	if (digest || !binary->identity.device)
		return digest;
	digest = digest_of(source->cache, source->fds[FILE_MAIN], &binary->identity, binary->path);
	if (binary_is_intact(binary))
		binary->digest = digest;
	return binary->digest;
}

static void note_if_remote(struct source *source, u64 device, const char *path)
{
	if (!is_remote(device))
		return;
	free(source->remote_path);
	source->remote_path = must_strdup(path);
	source->remote_device = device;
}

bool source_is_stalled(const struct source *source)
{
	return source->remote_device &&
	       stalls_has(source->binary->stalls, source->remote_device, JOB_PATIENCE_MS);
}

struct error *source_init(struct source *source, struct binary *binary, struct cache *cache)
{
	struct file_facts facts;

	*source = (struct source){ binary, { -1, -1, -1, -1 }, cache };
	note_if_remote(source, binary->identity.device, binary->path);
	source->fds[FILE_MAIN] = opener_open(binary_route(binary), false, &facts);
	if (source->fds[FILE_MAIN] < 0)
		return error_errno("it cannot be opened");
	if (!facts.is_elf)
		return error_new("it is not an ELF file, or a damaged one");
	source->links = facts.links;
	strcpy(source->key.build_id, source->links.build_id);
	add_contents(source, FILE_MAIN, facts.status.st_uid,
		     (struct known_contents){ binary->identity, digest_of_binary(source) });
	return check_unchanged(source);
}

void source_deinit(struct source *source)
{
	for (int file = 0; source->binary && file < REQUEST_FILES; file++)
		close_fd(&source->fds[file]);
	free(source->remote_path);
	source->remote_path = NULL;
}

void source_add_file(struct source *source, enum request_file file, int fd,
		     const struct stat *status, const char *path)
{
	struct file_identity identity = file_identity_of(status);

	source->fds[file] = fd;
	note_if_remote(source, status->st_dev, path);
	add_contents(
		source, file, status->st_uid,
		(struct known_contents){ identity, digest_of(source->cache, fd, &identity, path) });
}

void split_file_identify(struct split_file *file, const struct stat *status)
{
	struct cache_key key = { 0 };

	file->contents.identity = file_identity_of(status);
	file->contents.digest = digest_of(NULL, file->fd, &file->contents.identity, NULL);
	vary_by_contents(&key, status->st_uid, &file->contents);
	file->variant = key.variant;
}

static struct error *ask(struct fetcher *fetcher, const struct source *source,
			 struct request request, byte_vec *flat)
{
	struct error *error;

	if (source_is_stalled(source))
		return error_new("its file system does not answer");
	request.may_stall = source->remote_device;
	memcpy(request.fds, source->fds, sizeof(request.fds));
	request.binary = source->binary->code.serial;
	if (!atomic_exchange(&source->binary->parsed, true))
		fetcher->totals->files_parsed++;
	error = worker_ask(&fetcher->worker, &request, flat);
	if (fetcher->worker.starved)
		source->binary->starved = true;
	if (fetcher->worker.stalled)
		stalls_add(source->binary->stalls, source->remote_device, JOB_PATIENCE_MS,
			   source->remote_path);
	error = error ?: check_unchanged(source);
	if (error)
		flat->len = 0;
	return error;
}

struct error *fetcher_parse(struct fetcher *fetcher, const struct source *source,
			    enum request_type type, const u64_vec *arguments, byte_vec *flat)
{
	struct request request = { type };

	if (arguments) {
		request.arguments = arguments->items;
		request.argument_count = arguments->len;
	}
	return ask(fetcher, source, request, flat);
}

struct error *fetcher_parse_split(struct fetcher *fetcher, const struct source *source,
				  const struct split_file *file, const u64_vec *ids, byte_vec *flat)
{
	struct source all = *source; /* which borrows, and so has no _deinit */

	all.fds[FILE_SPLIT] = file->fd;
	all.contents[FILE_SPLIT] = file->contents;
	if (file->fd >= 0 && is_remote(file->contents.identity.device)) {
		all.remote_device = file->contents.identity.device;
		all.remote_path = file->path;
	}
	return fetcher_parse(fetcher, &all, REQUEST_UNITS, ids, flat);
}

bool fetcher_load_cached(struct fetcher *fetcher, const struct source *source, enum cache_kind kind,
			 byte_vec *flat)
{
	u64 size = cache_entry_size(fetcher->cache, &source->key, kind);
	bool hit = worker_yield_begin(&fetcher->worker, size) &&
		   cache_load(fetcher->cache, &source->key, kind, flat);

	worker_yield_end(&fetcher->worker);
	fetcher->totals->cache_hits += hit;
	return hit;
}

struct error *fetcher_get(struct fetcher *fetcher, const struct source *source,
			  enum cache_kind kind, byte_vec *flat)
{
	static const enum request_type requests[] = {
		[CACHE_UNWIND] = REQUEST_UNWIND_TABLE,
		[CACHE_THOROUGH] = REQUEST_THOROUGH_TABLE,
		[CACHE_RUNTIME] = REQUEST_RUNTIME,
	};

	if (fetcher_load_cached(fetcher, source, kind, flat))
		return NULL;
	TRY(fetcher_parse(fetcher, source, requests[kind], NULL, flat));
	cache_store(fetcher->cache, &source->key, kind, source->binary->path, flat);
	return NULL;
}

/* Takes an answer to the cache as it comes, once it has @least bytes. */
struct spool {
	struct reply_sink sink;
	struct cache *cache;
	u64 least;
	struct cache_draft *draft;
};

static void spool_deinit(struct spool *spool)
{
	cache_draft_destroy(spool->draft);
}

static void drain_to_cache(struct reply_sink *sink, u64 offset, byte_vec *reply)
{
	struct spool *spool = container_of(sink, struct spool, sink);

	if (!offset) {
		cache_draft_destroy(spool->draft);
		spool->draft = reply->len >= spool->least ? cache_draft_create(spool->cache) : NULL;
	}
	if (!spool->draft)
		return;
	cache_draft_add(spool->draft, reply->items, reply->len);
	reply->len = 0;
}

void fetcher_prefer_inflated(struct fetcher *fetcher, struct source *source)
{
	CLEANUP(spool_deinit) struct spool spool = { { drain_to_cache }, fetcher->cache };
	AUTO_BYTES byte_vec rest = { 0 };
	struct error *error;
	u64 size;
	int fd;

	if (!source->is_deflated || !fetcher->cache)
		return;
	source->is_deflated = false;
	fd = cache_open_entry(fetcher->cache, &source->key, CACHE_INFLATED, &size);
	if (fd < 0) {
		spool.draft = cache_draft_create(fetcher->cache);
		/* To inflate it for a folder that takes nothing would be to do so twice. */
		if (!cache_draft_add(spool.draft, NULL, 0))
			return;
		error = ask(fetcher, source,
			    (struct request){ REQUEST_INFLATED, .sink = &spool.sink }, &rest);
		cache_draft_add(spool.draft, rest.items, rest.len);
		if (!error)
			fd = cache_draft_commit(spool.draft, &source->key, CACHE_INFLATED,
						source->binary->path, &size);
		error_free(error);
	}
	if (fd >= 0) {
		close_fd(&source->fds[FILE_DEBUG]);
		source->fds[FILE_DEBUG] = fd;
		source->contents[FILE_DEBUG].digest = 0;
	}
}

static bool find_cached_symbols(struct fetcher *fetcher, const struct source *source,
				u64 least_on_disk, struct stored_flat *stored)
{
	if (cache_entry_size(fetcher->cache, &source->key, CACHE_SYMBOLS) < least_on_disk)
		return fetcher_load_cached(fetcher, source, CACHE_SYMBOLS, &stored->bytes);
	stored->fd = cache_open_entry(fetcher->cache, &source->key, CACHE_SYMBOLS,
				      &stored->size_in_file);
	if (!stored->size_in_file)
		close_fd(&stored->fd);
	fetcher->totals->cache_hits += stored->fd >= 0;
	return stored->fd >= 0;
}

struct error *fetcher_get_symbols(struct fetcher *fetcher, struct source *source,
				  struct stored_flat *stored)
{
	u64 least = has_spare_descriptors() ? LEAST_LEFT_ON_DISK : UINT64_MAX;
	CLEANUP(spool_deinit) struct spool spool = { { drain_to_cache }, fetcher->cache, least };
	const char *path = source->binary->path;
	u64 size;

	if (find_cached_symbols(fetcher, source, least, stored))
		return NULL;
	fetcher_prefer_inflated(fetcher, source);
	TRY(ask(fetcher, source, (struct request){ REQUEST_SYMBOLS, .sink = &spool.sink },
		&stored->bytes));
	if (!spool.draft) {
		cache_store(fetcher->cache, &source->key, CACHE_SYMBOLS, path, &stored->bytes);
		return NULL;
	}
	cache_draft_add(spool.draft, stored->bytes.items, stored->bytes.len);
	vec_deinit(&stored->bytes);
	stored->fd = cache_draft_commit(spool.draft, &source->key, CACHE_SYMBOLS, path, &size);
	if (stored->fd < 0) /* what went to the disk is lost */
		return fetcher_parse(fetcher, source, REQUEST_SYMBOLS, NULL, &stored->bytes);
	stored->size_in_file = size;
	return NULL;
}
