#include "fuzz.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/log.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
const char *__asan_default_options(void);

/*
 * libdw asks for gigabytes when a rule names a huge register. A worker's memory limit refuses
 * them, and so does this. If our own code asks for as much, it exits, which is a finding.
 */
const char *__asan_default_options(void)
{
	return "allocator_may_return_null=1:max_allocation_size_mb=256";
}

static void require(bool done, const char *path)
{
	if (done)
		return;
	log_error("%s: %m", path);
	exit(STATUS_FAILED);
}

void seeds_add(struct seeds *seeds, const void *bytes, size_t size)
{
	AUTO_FREE char *path = must_asprintf("%s/%02u", seeds->folder, seeds->count++);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	require(fd >= 0 && write_all(fd, bytes, size), path);
}

static void write_seeds(const char *folder, char **samples)
{
	struct seeds seeds = { folder };

	require(!mkdir(folder, 0755), folder);
	for (; *samples; samples++) {
		vec_push(&seeds.samples, { 0 });
		require(read_file_at(AT_FDCWD, *samples, &vec_last(&seeds.samples), MIB), *samples);
	}
	fuzz_write_seeds(&seeds);
	vec_for_each(sample, &seeds.samples)
		vec_deinit(sample);
	vec_deinit(&seeds.samples);
}

bool succeeded(struct error *error)
{
	if (!error)
		return true;
	assert(*error->message);
	error_free(error);
	return false;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	log_set_level(LOG_QUIET);
	if (*argc > 2 && !strcmp((*argv)[1], "--seeds")) {
		write_seeds((*argv)[2], *argv + 3);
		exit(STATUS_DONE);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	fuzz_one(cursor_over(data, size));
	return 0;
}
