/*
 * Everything that comes out of the kernel, as records in time order and as counts. It comes from
 * one of two engines: the BPF programs (bpf/), or where those cannot run, perf events alone
 * (perf/).
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/jobs.h"
#include "capture/bpf/probes.h"
#include "capture/drops.h"
#include "capture/ring.h"
#include "capture/settings.h"
#include "control.h"
#include "script/description.h"

struct capture;

typedef void count_handler(void *context, u32 epoch, const struct count_key *key,
			   struct count count);

struct capture_handlers {
	record_handler *record;
	count_handler *count;
	void *context;
	/* After each batch of a census: returns when its stacks have been read. */
	void (*pace_census)(void *context);
};

/* Since the start. */
struct capture_totals {
	const char *engine; /* that took the samples */
	u64 taken, sent;
	struct drops lost;
	u64 user_stacks, walked_in_kernel;
	u64 untracked_children;
	u64 buffer_bytes;
	u32 verifier_steps;
};

/* Chooses the engine. Task records flow from here on, samples from capture_start(). */
struct error *capture_create(struct capture **result, struct capture_settings settings,
			     struct capture_handlers handlers);
void capture_destroy(struct capture *capture);

/* Adds the bits of enum want to a pid or tid. */
struct error *capture_want(struct capture *capture, u32 id, u32 want);

/* With names_owners(), only the tasks of chosen cgroups are targets. RECORD_NEW_CGROUP tells of
 * more. */
struct error *capture_choose_cgroup(struct capture *capture, u64 id, bool is_chosen);

/* By the clock of the records. */
u64 capture_now(const struct capture *capture);
/* When the counts that are being handled were taken, by the same clock. */
struct period capture_counted(const struct capture *capture);

/* Readable when a buffer should be read soon. */
int capture_fd(const struct capture *capture);
/* Handles the records up to now, and the counts if the table is filling. */
void capture_read(struct capture *capture);
/* Handles all records and counts up to now. The next three do so too. */
void capture_drain(struct capture *capture);
/*
 * Samples from now on belong to the next epoch, which describes all its ids anew. Records of both
 * epochs are handled meanwhile; none of the old one comes afterwards.
 */
void capture_next_epoch(struct capture *capture);
/* Has the kernel describe all ids anew within this epoch. */
void capture_forget_ids(struct capture *capture);
/* How many ids the kernel can remember having described. */
u32 capture_remembered_ids(const struct capture *capture);
void capture_stop(struct capture *capture);
/* The run begins as this returns. */
void capture_start(struct capture *capture);

struct capture_totals capture_totals(const struct capture *capture);
/* What has been lost of a metric since the last call for an epoch of that parity. */
u64 capture_take_lost_weight(struct capture *capture, u32 epoch, u32 metric);
/* Call it now and then. True if it began on a CPU, whose records so far have been missed. */
bool capture_follow_cpus(struct capture *capture);
/* Call it now and then, for those whose exit was missed. */
void capture_prune_processes(struct capture *capture);
u32 capture_sampled_cpus(const struct capture *capture);
u64 capture_map_memory(const struct capture *capture);
u32 capture_tracked_threads(const struct capture *capture);

/* The rest is only for when this is true. The perf engine refuses the settings that would need it.
 */
bool capture_has_bpf(const struct capture *capture);

struct error *capture_add_uprobes(struct capture *capture, const struct uprobe_set *set);
/* With sampling_settings.streams_samples: the processes that are targets now. */
void capture_list_targets(struct capture *capture,
			  void (*take)(void *context, struct process_verdict verdict),
			  void *context);
/* Whether the programs can walk script frames yet. If not, a job on @jobs sees to that. */
bool capture_want_scripts(struct capture *capture, enum language language, struct jobs *jobs);
/* The descriptors of the maps that struct known_files manages. */
int capture_files_map(const struct capture *capture);
int capture_runtimes_map(const struct capture *capture);
int capture_tables_map(const struct capture *capture);
int capture_copies_map(const struct capture *capture);
