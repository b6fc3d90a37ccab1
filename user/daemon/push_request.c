#include "daemon/push_request.h"

#include <inttypes.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/gzip.h"
#include "base/hash.h"
#include "base/io.h"
#include "base/log.h"
#include "format/pprof.h"
#include "format/pprof_fields.h"
#include "format/text.h"
#include "format/wire.h"
#include "model/cgroup_owner.h"

#define MAX_SAMPLES 16000
/*
 * Uncompressed. A profile may have 4 MiB, but the rate limiter never admits a request of more than
 * its burst, 2 MiB, and a fleet shares that.
 */
#define MAX_REQUEST_SIZE MIB
#define SHORT_ID_LENGTH	 12

/* The field numbers of PushRequest, RawProfileSeries, LabelPair and RawSample. */
enum push_field {
	REQUEST_SERIES = 1,
	SERIES_LABEL = 1,
	SERIES_PROFILE = 2,
	LABEL_NAME = 1,
	LABEL_VALUE = 2,
	PROFILE_PPROF = 1,
	PROFILE_ID = 2,
};

struct series {
	string_id service, container_id, systemd_unit, namespace, pod, container, state;
	u32 metric;
	u32 is_lost;
	/* Not part of the key: */
	u32_vec samples;
};

struct packer {
	const struct profile *profile;
	const struct push_settings *settings;
	struct interner values;
	struct table series;
	parcel_vec requests;
};

static string_id add_value(struct packer *packer, const char *bytes)
{
	AUTO_FREE char *text = text_clean(bytes ?: "");

	return intern(&packer->values, text);
}

/* Of a label that the user may have given one value for all. */
static string_id add_own_value(struct packer *packer, const char *name, const char *bytes)
{
	return add_value(packer, push_user_label(packer->settings, name) ? "" : bytes);
}

/* A scope's name is made up for one login or container, so it names no service. */
static char *service_name(const char *unit, const char *container_id, const char *process)
{
	const char *suffix = unit ? strrchr(unit, '.') : "";
	size_t length = strcspn(process, "/"); /* kworker/3:1 is one of many */

	if (!strcmp(suffix, ".service") && !(container_id && !strcmp(unit, "containerd.service")))
		return must_asprintf("%.*s", (int)(suffix - unit), unit);
	if (container_id)
		return must_asprintf("%.*s", SHORT_ID_LENGTH, container_id);
	return length ? must_asprintf("%.*s", (int)length, process) : must_strdup(UNKNOWN_NAME);
}

static struct series series_of_task(struct packer *packer, const struct task *task)
{
	const struct profile *profile = packer->profile;
	const char *cgroup = profile_string(profile, task->cgroup);
	AUTO_FREE char *container_id = cgroup_container_id(cgroup);
	AUTO_FREE char *unit = cgroup_systemd_unit(cgroup);
	const char *namespace = profile_string(profile, task->namespace);
	const char *container = profile_string(profile, task->container);
	AUTO_FREE char *service =
		packer->settings->names_by_container && *container
			? must_asprintf("%s/%s", namespace, container)
			: service_name(unit, container_id,
				       profile_string(profile, task->process ?: task->comm));

	return (struct series){
		add_value(packer, push_user_label(packer->settings, "service_name") ?: service),
		add_value(packer, container_id),
		add_value(packer, unit),
		add_own_value(packer, "namespace", namespace),
		add_own_value(packer, "pod", profile_string(profile, task->pod)),
		add_own_value(packer, "container", container),
	};
}

static bool is_metric(const struct profile *profile, u32 index, const char *name)
{
	return !strcmp(profile_string(profile, profile->metrics.items[index].name), name);
}

static void sort_into_series(struct packer *packer)
{
	const struct profile *profile = packer->profile;
	AUTO_FREE struct series *of_task = must_calloc(profile->tasks.len, sizeof(*of_task));

	for (u32 i = 0; i < profile->tasks.len; i++)
		of_task[i] = series_of_task(packer, profile_task(profile, i));
	for (u32 i = 0; i < profile->samples.len; i++) {
		const struct sample *sample = table_at(&profile->samples, i);
		struct series key = of_task[sample->task], *series;

		key.metric = sample->metric;
		if (sample->state != STATE_RUNNING || is_metric(profile, key.metric, WALL_METRIC))
			key.state = add_value(packer, state_name(sample->state));
		series = table_insert(&packer->series, &key, NULL);
		vec_push(&series->samples, i);
	}
	for (u32 i = 0; i < profile->metrics.len; i++) {
		struct series key = { add_value(packer, LOST_NAME), .metric = i, .is_lost = true };

		if (profile->metrics.items[i].lost)
			table_insert(&packer->series, &key, NULL);
	}
}

static void put_label(byte_vec *out, const char *name, const char *value)
{
	AUTO_FREE char *text = text_valid(value);
	AUTO_BYTES byte_vec pair = { 0 };

	if (!*text)
		return;
	wire_put_string(&pair, LABEL_NAME, name);
	wire_put_string(&pair, LABEL_VALUE, text);
	wire_put_bytes(out, SERIES_LABEL, &pair);
}

static void put_labels(const struct packer *packer, byte_vec *out, const struct series *series,
		       const char *type)
{
	const struct push_settings *settings = packer->settings;

	put_label(out, "__name__", strcmp(type, "cpu") != 0 ? type : "process_cpu");
	put_label(out, "service_name", interned(&packer->values, series->service));
	put_label(out, CONTAINER_LABEL, interned(&packer->values, series->container_id));
	put_label(out, UNIT_LABEL, interned(&packer->values, series->systemd_unit));
	put_label(out, "namespace", interned(&packer->values, series->namespace));
	put_label(out, "pod", interned(&packer->values, series->pod));
	put_label(out, "container", interned(&packer->values, series->container));
	put_label(out, STATE_LABEL, interned(&packer->values, series->state));
	if (!push_user_label(settings, "host"))
		put_label(out, "host", profile_string(packer->profile, packer->profile->info.host));
	for (size_t i = 0; i < settings->label_count; i++)
		if (strcmp(settings->labels[i].name, "service_name") != 0)
			put_label(out, settings->labels[i].name, settings->labels[i].value);
}

static char *random_uuid(void)
{
	u64 bits[2];

	if (getrandom(bits, sizeof(bits), 0) != sizeof(bits)) {
		bits[0] = realtime_ns();
		bits[1] = monotonic_ns();
	}
	return must_asprintf("%08x-%04x-4%03x-%04x-%012" PRIx64, (u32)bits[0], (u16)(bits[0] >> 32),
			     (u16)(bits[0] >> 52), (u16)(0x8000 | bits[1] >> 50),
			     bits[1] & ((UINT64_C(1) << 48) - 1));
}

static void add_request(struct packer *packer, const byte_vec *labels, const byte_vec *pprof)
{
	AUTO_BYTES byte_vec packed = { 0 };
	AUTO_BYTES byte_vec profile = { 0 };
	AUTO_BYTES byte_vec series = { 0 };
	AUTO_FREE char *id = random_uuid();
	struct parcel request = { .start_ns = packer->profile->info.start_ns,
				  .lane = XXH3_64bits(labels->items, labels->len) };

	gzip_pack(pprof, &packed);
	wire_put_bytes(&profile, PROFILE_PPROF, &packed);
	wire_put_string(&profile, PROFILE_ID, id);
	vec_append(&series, labels->items, labels->len);
	wire_put_bytes(&series, SERIES_PROFILE, &profile);
	wire_put_bytes(&request.bytes, REQUEST_SERIES, &series);
	vec_push(&packer->requests, request);
}

/* Returns the name of the sample type. The server refuses one with '-', and splits at ':'. */
static char *describe_metric(const struct profile *profile, struct pprof_column *column)
{
	const struct metric *metric = &profile->metrics.items[column->metric];
	const char *name = profile_string(profile, metric->name);
	char *type;

	column->unit = "nanoseconds";
	if (metric_is_cpu_samples(profile, metric) && metric->period_ns) {
		column->scale = metric->period_ns;
		name = "cpu";
	} else if (!strcmp(profile_string(profile, metric->unit), UNIT_MICROSECONDS)) {
		column->scale = NS_PER_US;
	} else {
		column->scale = 1;
		column->unit = "count";
	}
	type = must_strdup(strcmp(name, OFF_CPU_METRIC) != 0 ? name : "offcpu");
	for (char *at = type; *at; at++)
		if (!strchr(LABEL_NAME_CHARACTERS, *at))
			*at = '_';
	return type;
}

static void pack_series(struct packer *packer, const struct series *series)
{
	struct pprof_column column = { series->metric, packer->profile->info.start_ns };
	AUTO_FREE char *type = describe_metric(packer->profile, &column);
	AUTO_BYTES byte_vec labels = { 0 };
	AUTO_BYTES byte_vec pprof = { 0 };
	size_t done = 0, step = MAX_SAMPLES;

	column.type = type;
	column.frames = packer->settings->frames;
	put_labels(packer, &labels, series, type);
	do {
		struct pprof_part part = { series->samples.items ? series->samples.items + done
								 : NULL,
					   MIN(step, series->samples.len - done), series->is_lost,
					   .column = &column };

		pprof.len = 0;
		pprof_encode(packer->profile, &part, &pprof);
		if (labels.len + pprof.len <= MAX_REQUEST_SIZE) {
			add_request(packer, &labels, &pprof);
		} else if (part.sample_count > 1) {
			step = part.sample_count / 2;
			continue;
		} else {
			log_warning("a stack of %s is too large to push, and is left out",
				    interned(&packer->values, series->service));
		}
		done += part.sample_count;
		/* Profiles with one series and one time would look like replicas of each other. */
		column.start_ns += NS_PER_MS;
	} while (done < series->samples.len);
}

parcel_vec push_requests_make(const struct profile *profile, const struct push_settings *settings)
{
	struct packer packer = { profile, settings, .series = TABLE_OF(struct series, samples) };

	interner_init(&packer.values);
	sort_into_series(&packer);
	table_for_each(struct series, series, &packer.series) {
		pack_series(&packer, series);
		vec_deinit(&series->samples);
	}
	table_deinit(&packer.series);
	interner_deinit(&packer.values);
	return packer.requests;
}
