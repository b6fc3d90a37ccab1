#include "symbol/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/environment.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/plugin.h"

/* How long a server may send nothing, unless DEBUGINFOD_TIMEOUT says; and one file may take. */
#define DEFAULT_PATIENCE_S 10
#define FILE_DEADLINE_NS   (300 * NS_PER_S)

struct debuginfod {
	PLUGIN_POINTER(debuginfod_begin);
	PLUGIN_POINTER(debuginfod_end);
	PLUGIN_POINTER(debuginfod_find_debuginfo);
	PLUGIN_POINTER(debuginfod_set_progressfn);
	debuginfod_client *client;
	u64 patience_ns;
	bool timed_out;
	/* Of the download under way: */
	const char *name;
	u64 started_ns, advanced_ns, shown_ns;
	long received;
};

/* The library's own way to pass a context is one of the functions that the context holds. */
static _Thread_local struct debuginfod *fetching;

static int report_progress(debuginfod_client *client, long received, long total)
{
	u64 now = monotonic_ns();

	(void)client;
	/* Until a server sends the file, @received counts not bytes but the library's calls. */
	if (received - 1 > fetching->received)
		fetching->advanced_ns = now;
	fetching->received = received;
	if (now - fetching->shown_ns > 100 * NS_PER_MS) {
		fetching->shown_ns = now;
		if (total > 0)
			log_progress("Fetching the debug file of %s: %.0f%% of %.1f MB",
				     fetching->name, 100.0 * received / total, total / 1e6);
		else
			log_progress("Asking for the debug file of %s...", fetching->name);
	}
	fetching->timed_out |= now - fetching->advanced_ns > fetching->patience_ns ||
			       now - fetching->started_ns > FILE_DEADLINE_NS;
	return fetching->timed_out;
}

struct error *debuginfod_create(struct debuginfod **result)
{
	const char *urls = getenv_nonempty(DEBUGINFOD_URLS_ENV_VAR);
	const char *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	AUTO_FREE struct debuginfod *self = must_calloc(1, sizeof(*self));
	const struct plugin_function functions[] = {
		PLUGIN_FUNCTION(self, debuginfod_begin),
		PLUGIN_FUNCTION(self, debuginfod_end),
		PLUGIN_FUNCTION(self, debuginfod_find_debuginfo),
		PLUGIN_FUNCTION(self, debuginfod_set_progressfn),
	};

	if (!urls)
		return error_usage("--debuginfod has no server to ask; set DEBUGINFOD_URLS, "
				   "which sudo drops unless given --preserve-env=DEBUGINFOD_URLS");
	TRY(plugin_load("--debuginfod", "libdebuginfod.so.1", "libdebuginfod1", functions,
			ARRAY_SIZE(functions)));
	self->client = self->debuginfod_begin();
	if (!self->client)
		return error_errno("cannot start the debuginfod client");
	self->debuginfod_set_progressfn(self->client, report_progress);
	self->patience_ns =
		((timeout ? strtoul(timeout, NULL, 10) : 0) ?: DEFAULT_PATIENCE_S) * NS_PER_S;
	*result = self;
	self = NULL;
	return NULL;
}

void debuginfod_destroy(struct debuginfod *self)
{
	if (self)
		self->debuginfod_end(self->client);
	free(self);
}

int debuginfod_fetch(struct debuginfod *self, const char *build_id, const char *path)
{
	int fd;

	if (self->timed_out)
		return -1;
	fetching = self;
	self->name = basename(path);
	self->started_ns = self->advanced_ns = monotonic_ns();
	self->received = 0;
	fd = self->debuginfod_find_debuginfo(self->client, (const u8 *)build_id, 0, NULL);
	log_clear_progress();
	self->timed_out = fd < 0 && (self->timed_out || fd == -ETIME || fd == -ETIMEDOUT);
	if (self->timed_out)
		log_warning("debuginfod timed out on %s, and is asked no more; "
			    "DEBUGINFOD_TIMEOUT sets how long to wait",
			    path);
	else if (fd < 0 && fd != -ENOENT)
		log_warning("debuginfod could not give the debug file of %s: %s", path,
			    strerror(-fd));
	return MAX(fd, -1);
}
