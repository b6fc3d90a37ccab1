/* The parts that work for a sample in the background. The recorder owns them. */
#pragma once

#include "capture/bpf/known_files.h"
#include "process/inspector.h"
#include "runtime/namer.h"
#include "symbol/symbolizer.h"
#include "unwind/unwinder.h"

struct services {
	struct inspector *inspector;
	struct unwinder *unwinder;
	struct symbolizer *symbolizer;
	struct namer *namer;
	struct known_files *known_files; /* NULL without BPF */
};

/* Each of these finishes inspections, walks and namings; the second waits for all of them. */
void services_collect(const struct services *services);
void services_finish(const struct services *services);
/* Waits for the inspections and walks alone. */
void services_finish_walks(const struct services *services);
