/* The daemon's figures in Prometheus's text format. Dashboards rely on the names: only add. */
#pragma once

#include "daemon/outbox.h"
#include "record/stats.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct daemon_figures {
	struct run_stats run; /* a shallow copy, so only its numbers may be read */
	struct outbox_totals folder, push;
	bool has_folder, has_push;
};

/* Also counts our descriptors, which takes a while if there are many. */
void prometheus_write(const struct daemon_figures *figures, FILE *out);
