/*
 * HTTP for --listen: /metrics and /debug/pprof/profile.
 *
 * Each connection has a thread, and carries one request. What only the recorder's thread can give,
 * figures or a profile, it asks for and waits; it does the encoding and the sending itself.
 */
#pragma once

#include "daemon/listener.h"
#include "daemon/prometheus.h"
#include "record/windows.h"

/* What the recorder's thread lends. Only server_work() uses @windows and @gather. */
struct server_source {
	struct windows *windows;
	void (*gather)(void *context, struct daemon_figures *figures);
	void *context;
	int wake_fd; /* an eventfd, written when server_work() has something to do */
};

struct server;

struct error *server_create(struct server **result, const union listen_address *address,
			    struct server_source source);
/* Call windows_finish() first. Gives clients a moment to take their answers. Safe on NULL. */
void server_destroy(struct server *server);

/* Call it after each windows_work(), which is often enough for time-outs too. It never waits. */
void server_work(struct server *server);
