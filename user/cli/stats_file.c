#include "cli/stats_file.h"

struct error *stats_file_open(struct atomic_file *file, const char *path)
{
	return path ? atomic_file_open(file, path) : NULL;
}

struct error *stats_file_write(struct atomic_file *file, struct recorder *recorder)
{
	const struct run_stats *stats = recorder_stats(recorder);

	run_stats_log(stats);
	if (!file->stream)
		return NULL;
	run_stats_write_json(stats, file->stream);
	return atomic_file_commit(file);
}
