#include "collect/discovery.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "process/runtimes.h"

/* A file that was missing is sought again for a sample that is taken so much later. */
#define RETRY_NS NS_PER_S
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
	u64 code;		       /* 0 if the kernel has not seen it */
	const struct runtime *runtime; /* of a JIT */
	struct wanted_file wanted;     /* else */
	struct code_range seen;
	struct file_links links; /* without an owner until they are opened */
	bool was_refused;
	struct binary result;
};

static void admit(struct pin_job *pin)
{
	u32 arrived_before = atomic_fetch_add(&pin->catalog->arriving, 1);

	pin->was_refused = arrived_before + pin->catalog->binaries.pinned >= MAX_PINNED;
}

static void run_jit_pin(struct job *job)
{
	struct pin_job *pin = container_of(job, struct pin_job, job);
	struct stalls *stalls = &pin->catalog->binaries.stalls;

	admit(pin);
	pin->result = pin->was_refused ? unreached_jit(pin->code, pin->owner.thread.pid)
				       : reach_jit(stalls, &pin->owner, pin->code);
	pin->result.jit.runtime = pin->runtime;
}

/*
 * On a crowded machine, each exchange with the inspector takes a few of the scheduler's ticks. At
 * one for each file, the queue would grow until it reached every process after its exit.
 */
static void prepare_with_followers(struct job *job)
{
	struct jobs *queue = container_of(job, struct pin_job, job)->catalog->inspector.jobs;
	struct job *jobs[LINKS_AT_ONCE] = { job };
	size_t count = 1 + jobs_peek_alike(queue, job, jobs + 1, LINKS_AT_ONCE - 1), admitted = 0;
	struct file_links *links[LINKS_AT_ONCE];

	for (size_t i = 0; i < count; i++) {
		struct pin_job *pin = container_of(jobs[i], struct pin_job, job);

		admit(pin);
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
	struct stalls *stalls = &pin->catalog->binaries.stalls;

	if (!pin->links.owner)
		prepare_with_followers(job);
	pin->result = pin->was_refused ? missing_binary("", file ? file->inode : 0)
				       : reach_file(stalls, &pin->links, &pin->wanted);
}

/* A file gets a new id with every change, and its old ones must not fill the kernel's map. */
static void bind_code(struct catalog *catalog, u64 code, struct mapped_file *file,
		      struct binary *binary)
{
	if (file && file->code != code)
		catalog_forget_code(catalog, file->code);
	if (file)
		file->code = code;
	catalog_set_code(catalog, code, binary);
}

static bool is_at_hand(const struct binary *binary)
{
	return binary && !binary->retired && binary->kind != BINARY_MISSING;
}

static void finish_pin(struct job *job)
{
	AUTO_FREE struct pin_job *pin = container_of(job, struct pin_job, job);
	struct mapped_file *file = pin->wanted.mapping.file;
	struct catalog *catalog = pin->catalog;
	u32 last_serial = catalog->binaries.last_serial;
	struct binary *binary = binaries_adopt(&catalog->binaries, pin->result);

	catalog->arriving--;
	if (pin->was_refused)
		binaries_note_limit(&catalog->binaries);
	else if (binary->kind == BINARY_MISSING && binary->serial > last_serial)
		log_verbose("%s, mapped by pid %u, is gone or out of reach",
			    *binary->path ? binary->path : "a file", pin->owner.thread.pid);
	if (pin->code)
		bind_code(catalog, pin->code, file, binary);
	/* A guess that was wrong has led to some other file. */
	if (file && same_inode(file->inode, binary->identity.inode) &&
	    (is_at_hand(binary) || !is_at_hand(file->binary))) {
		binary_put(file->binary);
		file->binary = binary_get(binary);
	}
	if (file && !pin->code)
		file->is_asked = false;
	mapped_file_put(file);
	close_fd(&pin->wanted.held_fd);
}

static struct pin_job *new_pin(struct catalog *catalog, const struct sample_site *site, u64 code,
			       struct mapping mapping)
{
	struct pin_job *pin = must_calloc(1, sizeof(*pin));

	mapped_file_get(mapping.file);
	*pin = (struct pin_job){ { run_file_pin, finish_pin }, catalog, site->owner, code };
	pin->wanted = (struct wanted_file){ mapping, NULL, site->taken_ns, -1 };
	return pin;
}

static void submit_pin(struct pin_job *pin)
{
	struct mapped_file *file = pin->wanted.mapping.file;
	struct catalog *catalog = pin->catalog;

	if (file)
		file->asked_ns = pin->wanted.sampled_ns;
	if (pin->code) {
		struct known_code *known = table_insert(&catalog->codes, &pin->code, NULL);

		known->is_asked = true;
		known->asked_ns = pin->wanted.sampled_ns;
		known->used_ns = monotonic_ns();
	}
	jobs_submit(catalog->inspector.jobs, &pin->job);
}

bool is_discovered(const struct catalog *catalog, u64 id)
{
	const struct known_code *code = table_find(&catalog->codes, &id);

	return code && is_at_hand(code->binary);
}

/* Samples that have merely waited long bring no news. The clock may have been set back. */
static bool may_retry(const struct sample_site *site, u64 asked_ns)
{
	return MAX(site->taken_ns, asked_ns) - MIN(site->taken_ns, asked_ns) >= RETRY_NS;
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
	struct binary *binary = file->binary;

	if (!is_at_hand(binary))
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
static bool is_worth_pinning(const struct sample_site *site, const struct known_code *code,
			     const struct mapped_file *file)
{
	if (!code)
		return !file || has_credit(file);
	return (file && !file->asked_ns) || may_retry(site, code->asked_ns);
}

bool discover_range(struct catalog *catalog, const struct sample_site *site,
		    const struct code_range *range)
{
	const struct known_code *code = table_find(&catalog->codes, &range->code);
	struct mapped_file *file = file_at(layout_guess(&site->layout, range->start), range);
	struct binary *binary;
	struct pin_job *pin;

	if (code && (code->is_asked || is_at_hand(code->binary)))
		return code->is_asked;
	if (range->code == VDSO_CODE_ID)
		binary = binaries_vdso(&catalog->binaries);
	else
		binary = file ? still_good(file, range) : NULL;
	if (binary)
		bind_code(catalog, range->code, file, binary);
	if (binary || !is_worth_pinning(site, code, file))
		return false;

	if (file)
		charge_for_version(file, range->size);
	/* The kernel's bounds are the ones that name the link in map_files. */
	pin = new_pin(catalog, site, range->code,
		      (struct mapping){ range->start, range->end, range->offset, file });
	pin->seen = *range;
	pin->wanted.seen = &pin->seen;
	if (file && is_at_hand(file->binary))
		pin->wanted.held_fd = fcntl(file->binary->fd, F_DUPFD_CLOEXEC, 0);
	submit_pin(pin);
	return true;
}

/* Its files need not be in any stack. If the process is gone, only its name is left. */
static const struct runtime *find_runtime(const struct sample_site *site)
{
	const struct runtime *runtime = runtime_of_space(site->layout.recorded);

	if (!runtime && site->layout.origin)
		runtime = runtime_of_space(site->layout.origin->space);
	return runtime ?: runtime_of_file(site->task->process_comm);
}

bool discover_jit(struct catalog *catalog, const struct sample_site *site)
{
	const struct known_code *code = table_find(&catalog->codes, &site->task->image);
	struct pin_job *pin;

	if (code)
		return code->is_asked;
	pin = new_pin(catalog, site, site->task->image, (struct mapping){ 0 });
	pin->job.run = run_jit_pin;
	pin->runtime = find_runtime(site);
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

struct binary *binary_of_file(struct catalog *catalog, const struct mapped_file *file)
{
	if (!file->inode)
		return binaries_vdso(&catalog->binaries);
	return file->binary && !file->binary->retired ? file->binary : NULL;
}
