#include "capture/triggers.h"

#include <linux/perf_event.h>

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

struct error *trigger_parse(struct trigger *trigger, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		*trigger = counters[i];
		if (!strcmp(name, trigger->name))
			return NULL;
	}
	return error_usage("--event: '%s' is unknown; --help lists the events", name);
}
