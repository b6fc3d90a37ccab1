/* Finds the runtime of a process whose sample has reached generated code. */
#include "base/clock.h"
#include "base/log.h"
#include "collect/discovery.h"
#include "model/language.h"
#include "runtime/hotspot/jvm.h"
#include "runtime/runtimes.h"

/* A process that has had HotSpot's library for so long is not about to start a JVM. */
#define JVM_START_NS (5 * NS_PER_S)

struct instance_job {
	struct job job;
	struct catalog *catalog;
	struct code_owner owner;
	u64 sampled_ns;
	struct instance *instance;
	struct mapping libjvm;		    /* if the process has one, */
	struct runtime_description library; /* and what its file is */
	bool may_be_jvm, is_library_new, was_refused, is_stalled;
};

static void describe_instance(struct job *job)
{
	struct instance_job *self = container_of(job, struct instance_job, job);
	struct instance *instance = self->instance;

	self->was_refused = !catalog_arrive(self->catalog);
	self->is_stalled =
		!self->was_refused &&
		!instance->runtime->describe(instance, &self->owner, &self->catalog->pool.stalls);
	if (!self->is_stalled)
		instance->description = describe_jvm(self->owner.inspector, self->owner.thread,
						     &self->libjvm, &self->library);
}

static void warn_of_unknown_jvm(const struct instance_job *self)
{
	struct mapped_file *file = self->libjvm.file;
	AUTO_FREE char *refusal = NULL;

	if (!self->instance->description.refusal || binary_of(file->binary)->was_refused)
		return;
	refusal = runtime_refusal(&self->instance->description);
	log_warning("%s: %s", file->path, refusal);
	binary_of(file->binary)->was_refused = true;
}

/* It may have been about to start, or the thread that led to it may have exited meanwhile. */
static u64 time_to_retry(const struct instance_job *self)
{
	const struct runtime_description *jvm = &self->instance->description;

	if (self->is_library_new && is_yet_to_start(jvm))
		return realtime_ns();
	return self->may_be_jvm && !jvm->language ? realtime_ns() + DISCOVERY_RETRY_NS : 0;
}

static void adopt_instance(struct job *job)
{
	AUTO_FREE struct instance_job *self = container_of(job, struct instance_job, job);
	struct runtime_description description = self->instance->description;
	u64 image = self->instance->image, retry_ns = time_to_retry(self);
	struct catalog *catalog = self->catalog;
	const struct code_id *asked = table_find(&catalog->ids, &image);
	u64 outdated_ns = asked ? asked->outdated_ns : 0;
	struct code_id *known;
	struct code *code;

	warn_of_unknown_jvm(self);
	mapped_file_put(self->libjvm.file);
	if (self->is_stalled) {
		instance_discard(self->instance);
		code = &binaries_missing(&catalog->binaries, "", 0)->code;
	} else {
		code = &instances_adopt(&catalog->instances, self->instance)->code;
		instance_of(code)->description = description;
	}
	catalog_depart(catalog, self->was_refused);
	/* The kernel may have been told that there is no JVM. */
	catalog_forget_id(catalog, image);
	known = table_insert(&catalog->ids, &image, NULL);
	known->jvm_retry_ns = retry_ns;
	known->outdated_ns = outdated_ns > self->sampled_ns ? outdated_ns : 0;
	catalog_set_id(catalog, image, code);
}

/* A JVM is described through its library, in which no frame of the sample need lie. */
static enum awaited discover_libjvm(struct instance_job *job, const struct sample_site *site)
{
	const struct layout *layout = &site->layout;
	const struct mapping *mapping = find_libjvm(layout->recorded);
	struct unwinder *unwinder = job->catalog->services.unwinder;

	if (!mapping && layout->origin)
		mapping = find_libjvm(layout->origin->space);
	if (!mapping || !unwinder_describes_runtimes(unwinder))
		return AWAITS_NOTHING;
	job->may_be_jvm = true;
	if (discover_file(job->catalog, site, mapping))
		return AWAITS_INSPECTOR;
	if (!is_at_hand(mapping->file->binary))
		return AWAITS_NOTHING;
	if (!unwinder_get_runtime(unwinder, binary_of(mapping->file->binary)))
		return AWAITS_DESCRIPTION;
	job->libjvm = *mapping;
	job->library = binary_of(mapping->file->binary)->runtime;
	job->may_be_jvm = job->library.language == LANGUAGE_JAVA && !job->library.refusal;
	job->is_library_new = site->taken_ns < mapping->file->mapped_by_ns + JVM_START_NS;
	mapped_file_get(mapping->file);
	return AWAITS_NOTHING;
}

static bool is_due(const struct sample_site *site, u64 time_ns)
{
	return time_ns && site->taken_ns > time_ns;
}

enum awaited discover_runtime(struct catalog *catalog, const struct sample_site *site)
{
	const struct code_id *known = table_find(&catalog->ids, &site->task->image);
	struct instance_job job = {
		{ describe_instance, adopt_instance }, catalog, site->owner, site->taken_ns
	};
	enum awaited awaited;

	if (known && (known->is_asked ||
		      (!is_due(site, known->jvm_retry_ns) && !is_due(site, known->outdated_ns))))
		return known->is_asked;
	awaited = discover_libjvm(&job, site);
	if (awaited)
		return awaited;
	job.instance = recognise_runtime(&site->layout, site->task);
	catalog_note_asking(catalog, site->task->image, site->taken_ns);
	jobs_submit(site->owner.inspector->jobs, must_memdup(&job, sizeof(job)));
	return AWAITS_INSPECTOR;
}
