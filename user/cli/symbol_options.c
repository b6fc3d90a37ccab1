#include <errno.h>

#include "cli/option_groups.h"
#include "cli/values.h"
#include "files/untrusted_path.h"

enum long_key {
	KEY_DEBUG_DIR = 0x100,
	KEY_DEBUGINFOD,
	KEY_NO_CACHE,
	KEY_CACHE_SIZE,
	KEY_CACHE_DIR,
};

static const struct argp_option symbol_options[] = {
	{ .doc = "Symbols:", .group = SECTION_SYMBOLS },
	{ "debug-dir", KEY_DEBUG_DIR, "DIR", 0, "One more place with debug files. May repeat" },
	{ "debuginfod", KEY_DEBUGINFOD, NULL, 0, "Ask the servers in DEBUGINFOD_URLS" },
	{ "no-cache", KEY_NO_CACHE, NULL, 0, "Neither read nor write the symbol cache" },
	{ "cache-size", KEY_CACHE_SIZE, "SIZE", 0, "Keep the cache below this (default 512M)" },
	{ 0 },
};

static struct error *add_debug_dir(struct symbol_settings *symbols, const char *path)
{
	CLEANUP(stalls_deinit) struct stalls stalls = NO_STALLS;
	AUTO_CLOSE int fd = -1;
	struct stat status;

	errno = 0;
	fd = pin_untrusted_path((struct route){ &stalls, JOB_PATIENCE_MS, -1, path }, S_IFDIR,
				&status);
	if (fd < 0 && errno == ETIMEDOUT)
		return NULL; /* it has had its warning */
	if (fd < 0)
		return error_usage("--debug-dir: '%s' is not a folder; give one with debug files",
				   path);
	vec_push(&symbols->debug_dirs, path);
	return NULL;
}

static error_t parse_symbols(int key, char *arg, struct argp_state *state)
{
	struct symbol_settings *symbols = group_input(state)->symbols;

	switch (key) {
	case KEY_DEBUG_DIR:
		return arguments_result(state, add_debug_dir(symbols, arg));
	case KEY_DEBUGINFOD:
		symbols->debuginfod = true;
		return 0;
	case KEY_NO_CACHE:
		symbols->cache.disabled = true;
		return 0;
	case KEY_CACHE_SIZE:
		return arguments_result(state,
					parse_size("--cache-size", arg, &symbols->cache.size));
	case KEY_CACHE_DIR:
		return arguments_result(state,
					set_text_once("--cache-dir", arg, &symbols->cache.folder));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp symbol_group = { symbol_options, parse_symbols };

static const struct argp_option cache_folder_options[] = {
	{ "cache-dir", KEY_CACHE_DIR, "DIR", 0, "The symbol cache (default ~/.cache/profile)",
	  SECTION_SYMBOLS },
	{ 0 },
};

const struct argp cache_folder_group = { cache_folder_options, parse_symbols };
