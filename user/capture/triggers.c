#include "capture/triggers.h"

#include <linux/perf_event.h>

#include "base/near_names.h"
#include "base/prefix.h"

static const struct trigger counters[] = {
	{ TRIGGER_CLOCK, "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ TRIGGER_SOFTWARE, "page-faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ TRIGGER_SOFTWARE, "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ TRIGGER_SOFTWARE, "context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ TRIGGER_SOFTWARE, "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ TRIGGER_HARDWARE, "cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ TRIGGER_HARDWARE, "instructions", PERF_COUNT_HW_INSTRUCTIONS },
	{ TRIGGER_HARDWARE, "cache-misses", PERF_COUNT_HW_CACHE_MISSES },
	{ TRIGGER_HARDWARE, "branch-misses", PERF_COUNT_HW_BRANCH_MISSES },
};

static const struct probe_syntax {
	enum trigger_kind kind;
	const char *form, *example;
} probes[] = {
	{ TRIGGER_TRACEPOINT, "tracepoint:GROUP:NAME", "tracepoint:syscalls:sys_enter_write" },
	{ TRIGGER_UPROBE, "uprobe:FILE:FUNCTION", "uprobe:libc:malloc" },
};

static const char *after_colon(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon ? colon + 1 : "";
}

/* "PLACE:POINT". A tracepoint may do without its kind, as in perf. */
static const char *without_kind(const struct trigger *trigger)
{
	return trigger->kind == TRIGGER_TRACEPOINT && !starts_with(trigger->name, "tracepoint")
		       ? trigger->name
		       : after_colon(trigger->name);
}

char *probe_place(const struct trigger *trigger)
{
	const char *place = without_kind(trigger);

	return must_asprintf("%.*s", (int)strcspn(place, ":"), place);
}

const char *probe_point(const struct trigger *trigger)
{
	return after_colon(without_kind(trigger));
}

static struct error *check_probe(const struct trigger *trigger, const struct probe_syntax *syntax)
{
	AUTO_FREE char *place = probe_place(trigger);

	if (*place && *probe_point(trigger))
		return NULL;
	return error_usage("--event: '%s' is incomplete; write %s, like %s", trigger->name,
			   syntax->form, syntax->example);
}

static struct error *explain_unknown(const char *name)
{
	CLEANUP(near_names_deinit) struct near_names near = { name };
	AUTO_FREE char *list = NULL;

	if (strchr(name, ':'))
		return error_usage("--event: '%s' is unknown; a probe is %s or %s", name,
				   probes[0].form, probes[1].form);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		near_names_offer(&near, counters[i].name);
	list = near_names_list(&near);
	if (list)
		return error_usage("--event: '%s' is unknown; try %s", name, list);
	return error_usage("--event: '%s' is unknown; --help lists the events", name);
}

struct error *trigger_parse(struct trigger *trigger, const char *name)
{
	size_t length = strcspn(name, ":");

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		*trigger = counters[i];
		if (!strcmp(name, trigger->name))
			return NULL;
		if (starts_with(name, trigger->name) && length == strlen(trigger->name))
			return error_usage("--event: '%s' has perf's modifiers; write %s, with -U "
					   "or -K for a part of the stack",
					   name, trigger->name);
	}
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		*trigger = (struct trigger){ probes[i].kind, name };
		if (length == strcspn(probes[i].form, ":") &&
		    !strncmp(name, probes[i].form, length))
			return check_probe(trigger, &probes[i]);
	}
	*trigger = (struct trigger){ TRIGGER_TRACEPOINT, name };
	if (length && name[length] && !strchr(name + length + 1, ':'))
		return check_probe(trigger, &probes[0]);
	return explain_unknown(name);
}
