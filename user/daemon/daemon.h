/*
 * Continuous profiling: the recording is cut into intervals, and each goes to every destination.
 *
 *   recorder -> windows -> a job that encodes -> an outbox for each destination
 *
 * The thread that reads the buffers only hands a finished profile on.
 */
#pragma once

#include "daemon/archive.h"
#include "daemon/listener.h"
#include "daemon/push.h"
#include "record/recorder.h"

struct daemon_settings {
	u64 interval_ns;
	u64 duration_ns; /* 0 for no limit */
	struct archive_settings archive;
	union listen_address listen;
	struct push_settings push;
};

struct daemon;

/* Opens the destinations. @settings must outlive it. */
struct error *daemon_create(struct daemon **result, const struct daemon_settings *settings);
/* Delivers what waits, and fails if that does not work. Safe on NULL. */
struct error *daemon_close(struct daemon *daemon);

/* Records until @should_stop, which it calls when @stop_fd is readable, or the targets' end. */
void daemon_run(struct daemon *daemon, struct recorder *recorder, int stop_fd,
		bool (*should_stop)(int stop_fd));
