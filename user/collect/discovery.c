#include "collect/discovery.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"

/*
 * Each version of a file has to be read anew. One that keeps changing pays for that with a time in
 * proportion to its size, and may run up a debt of PIN_CREDIT_NS.
 */
#define PIN_NS_PER_BYTE 64
#define DEAREST_PIN_NS	NS_PER_S
#define PIN_CREDIT_NS	(3 * NS_PER_S)

struct pin_job {
	struct job job;
	struct catalog *catalog;
	struct code_owner owner;
	u64 id; /* 0 if the kernel has not seen it */
	struct wanted_file wanted;
	struct code_range seen;
	struct file_links links; /* without an owner until they are opened */
	bool was_refused;
	struct binary result;
};

/*
 * On a crowded machine, each exchange with the inspector takes a few of the scheduler's ticks. At
 * one for each file, the queue would grow until it reached every process after its exit.
 */
static void prepare_with_followers(struct job *job)
{
	struct jobs *queue = container_of(job, struct pin_job, job)->owner.inspector->jobs;
	struct job *jobs[LINKS_AT_ONCE] = { job };
	size_t count = 1 + jobs_peek_alike(queue, job, jobs + 1, LINKS_AT_ONCE - 1), admitted = 0;
	struct file_links *links[LINKS_AT_ONCE];

	for (size_t i = 0; i < count; i++) {
		struct pin_job *pin = container_of(jobs[i], struct pin_job, job);

		pin->was_refused = !catalog_arrive(pin->catalog);
		pin->links = (struct file_links){ &pin->owner, &pin->wanted.mapping };
		if (!pin->was_refused)
			links[admitted++] = &pin->links;
	}
	open_file_links(links, admitted);
}

static void run_file_pin(struct job *job)
{
	struct pin_job *pin = container_of(job, struct pin_job, job);
	const struct mapped_file *file = pin->wanted.mapping.file;
	struct stalls *stalls = &pin->catalog->pool.stalls;

	if (!pin->links.owner)
		prepare_with_followers(job);
	pin->result = pin->was_refused ? missing_binary("", file ? file->inode : 0)
				       : reach_file(stalls, &pin->links, &pin->wanted);
}

/* A file gets a new id with every change, and its old ones must not fill the kernel's map. */
static void bind_id(struct catalog *catalog, u64 id, struct mapped_file *file,
		    struct binary *binary)
{
	if (file && file->code_id != id)
		catalog_forget_id(catalog, file->code_id);
	if (file)
		file->code_id = id;
	catalog_set_id(catalog, id, &binary->code);
}

/* Its process has gone, but a probe or another process may have had us pin the very file. */
static struct binary *pinned_before(const struct pin_job *pin, const struct binary *missing)
{
	const struct binaries *binaries = &pin->catalog->binaries;

	for (u32 i = 0; pin->wanted.seen && i < binaries_count(binaries); i++) {
		struct binary *binary = binaries_at(binaries, i);

		if (same_inode(binary->identity.inode, pin->seen.inode) &&
		    same_version(&binary->identity, &pin->seen) &&
		    !strcmp(binary->path, missing->path))
			return binary;
	}
	return NULL;
}

static void finish_pin(struct job *job)
{
	AUTO_FREE struct pin_job *pin = container_of(job, struct pin_job, job);
	struct mapped_file *file = pin->wanted.mapping.file;
	struct catalog *catalog = pin->catalog;
	u32 last_serial = catalog->pool.last_serial;
	struct binary *binary = binaries_adopt(&catalog->binaries, pin->result);

	catalog_depart(catalog, pin->was_refused);
	if (binary->kind == BINARY_MISSING)
		binary = pinned_before(pin, binary) ?: binary;
	if (!pin->was_refused && binary->kind == BINARY_MISSING &&
	    binary->code.serial > last_serial)
		log_verbose("%s, mapped by pid %u, is gone or out of reach",
			    *binary->path ? binary->path : "a file", pin->owner.thread.pid);
	if (pin->id)
		bind_id(catalog, pin->id, file, binary);
	/* A guess that was wrong has led to some other file. */
	if (file && same_inode(file->inode, binary->identity.inode) &&
	    (is_at_hand(&binary->code) || !is_at_hand(file->binary))) {
		code_put(file->binary);
		file->binary = code_get(&binary->code);
	}
	if (file && !pin->id)
		file->is_asked = false;
	mapped_file_put(file);
	close_fd(&pin->wanted.held_fd);
}

static struct pin_job *new_pin(struct catalog *catalog, const struct sample_site *site, u64 id,
			       struct mapping mapping)
{
	struct pin_job *pin = must_calloc(1, sizeof(*pin));

	mapped_file_get(mapping.file);
	*pin = (struct pin_job){ { run_file_pin, finish_pin }, catalog, site->owner, id };
	pin->wanted = (struct wanted_file){ mapping, NULL, site->taken_ns, -1 };
	return pin;
}

static void submit_pin(struct pin_job *pin)
{
	struct mapped_file *file = pin->wanted.mapping.file;

	if (file)
		file->asked_ns = pin->wanted.sampled_ns;
	if (pin->id)
		catalog_note_asking(pin->catalog, pin->id, pin->wanted.sampled_ns);
	jobs_submit(pin->owner.inspector->jobs, &pin->job);
}

bool is_discovered(const struct catalog *catalog, u64 id)
{
	const struct code_id *known = table_find(&catalog->ids, &id);

	return known && is_at_hand(known->code) && !known->jvm_retry_ns && !known->outdated_ns;
}

/* Samples that have merely waited long bring no news. The clock may have been set back. */
static bool may_retry(const struct sample_site *site, u64 asked_ns)
{
	return MAX(site->taken_ns, asked_ns) - MIN(site->taken_ns, asked_ns) >= DISCOVERY_RETRY_NS;
}

static bool has_credit(const struct mapped_file *file)
{
	return file->paid_off_ns <= monotonic_ns() + PIN_CREDIT_NS;
}

static void charge_for_version(struct mapped_file *file, u64 size)
{
	u64 price = MIN(size, DEAREST_PIN_NS / PIN_NS_PER_BYTE) * PIN_NS_PER_BYTE;
	u64 now = monotonic_ns();

	file->paid_off_ns = MAX(file->paid_off_ns, now) + price;
}

/* The binary that the mapping led to before, if it is still what the kernel has seen there. */
static struct binary *still_good(const struct mapped_file *file, const struct code_range *seen)
{
	struct binary *binary = binary_of(file->binary);

	if (!is_at_hand(file->binary))
		return NULL;
	if (same_version(&binary->identity, seen))
		return binary;
	if (!same_inode(file->inode, seen->inode) || binary->identity.size != seen->size)
		return NULL;
	/* Only its times can have changed. Without a digest, that keeps it from being read. */
	if (seen->is_running && (binary->digest || !has_credit(file)))
		return binary;
	return binary_is_intact(binary) ? binary : NULL;
}

/* A process that was dying could not lead us to its file, but the next one may. */
static bool is_worth_pinning(const struct sample_site *site, const struct code_id *known,
			     const struct mapped_file *file)
{
	if (!known)
		return !file || has_credit(file);
	return (file && !file->asked_ns) || may_retry(site, known->asked_ns);
}

bool discover_range(struct catalog *catalog, const struct sample_site *site,
		    const struct code_range *range)
{
	const struct code_id *known = table_find(&catalog->ids, &range->code);
	struct mapped_file *file = file_at(layout_guess(&site->layout, range->start), range);
	struct binary *binary;
	struct pin_job *pin;

	if (known && (known->is_asked || is_at_hand(known->code)))
		return known->is_asked;
	if (range->code == VDSO_CODE_ID)
		binary = binaries_vdso(&catalog->binaries);
	else
		binary = file ? still_good(file, range) : NULL;
	if (binary)
		bind_id(catalog, range->code, file, binary);
	if (binary || !is_worth_pinning(site, known, file))
		return false;

	if (file)
		charge_for_version(file, range->size);
	/* The kernel's bounds are the ones that name the link in map_files. */
	pin = new_pin(catalog, site, range->code,
		      (struct mapping){ range->start, range->end, range->offset, file });
	pin->seen = *range;
	pin->wanted.seen = &pin->seen;
	if (file && is_at_hand(file->binary))
		pin->wanted.held_fd = fcntl(binary_of(file->binary)->fd, F_DUPFD_CLOEXEC, 0);
	submit_pin(pin);
	return true;
}

bool discover_file(struct catalog *catalog, const struct sample_site *site,
		   const struct mapping *mapping)
{
	struct mapped_file *file = mapping->file;
	bool was_missing = file->binary && !file->binary->retired;

	if (!file->inode || is_at_hand(file->binary))
		return false;
	if (file->is_asked || (was_missing && !may_retry(site, file->asked_ns)))
		return file->is_asked;
	file->is_asked = true;
	submit_pin(new_pin(catalog, site, 0, *mapping));
	return true;
}

struct code *code_of_file(struct catalog *catalog, const struct mapped_file *file)
{
	if (!file->inode)
		return &binaries_vdso(&catalog->binaries)->code;
	return file->binary && !file->binary->retired ? file->binary : NULL;
}
