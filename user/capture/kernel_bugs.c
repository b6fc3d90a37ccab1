#include "capture/kernel_bugs.h"

#include <fcntl.h>
#include <limits.h>

#include "base/io.h"
#include "capture/preflight.h"

struct version {
	unsigned long major, minor, patch;
};

#define NEVER ULONG_MAX

struct bug {
	const char *harm, *commit, *cure;
	struct version fixes[4]; /* for each series that had it, and can load the programs */
};

/* Debian and Ubuntu call every release of a series X.Y.0, and give the true one elsewhere. */
static const char *const sources[] = {
	"/proc/sys/kernel/version", /* #1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08) */
	"/proc/version_signature",  /* Ubuntu 6.2.0-39.40-generic 6.2.16 */
};

static struct version parse_version(char *text)
{
	unsigned long numbers[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		numbers[i] = strtoul(text, &text, 10);
		if (*text++ != '.')
			break;
	}
	return (struct version){ numbers[0], numbers[1], numbers[2] };
}

static bool same_series(struct version a, struct version b)
{
	return a.major == b.major && a.minor == b.minor;
}

/* The highest release of @series that the file names, or 0. */
static unsigned long patch_named_in(const char *path, struct version series)
{
	AUTO_BYTES byte_vec text = { 0 };
	unsigned long patch = 0;

	if (!read_file_at(AT_FDCWD, path, &text, KIB))
		return 0;
	for (char *rest = (char *)text.items; rest;) {
		struct version named = parse_version(strsep(&rest, " :"));

		if (same_series(named, series))
			patch = MAX(patch, named.patch);
	}
	return patch;
}

/* Not from uname(), which a personality can make lie. */
static struct version upstream_version(void)
{
	AUTO_BYTES byte_vec release = { 0 };
	struct version version = { 0 };

	if (read_file_at(AT_FDCWD, "/proc/sys/kernel/osrelease", &release, KIB))
		version = parse_version((char *)release.items);
	for (size_t i = 0; i < ARRAY_SIZE(sources) && !version.patch; i++)
		version.patch = patch_named_in(sources[i], version);
	return version;
}

struct error *check_kernel_age(void)
{
	struct version version = upstream_version(),
		       oldest = parse_version((char[]){ OLDEST_KERNEL });

	if (!version.major ||
	    (COMPARE(version.major, oldest.major) ?: COMPARE(version.minor, oldest.minor)) >= 0)
		return NULL;
	return error_new("Linux %lu.%lu is older than " OLDEST_KERNEL "; update it", version.major,
			 version.minor);
}

static struct error *check_for(const struct bug *bug)
{
	struct version version = upstream_version();

	for (size_t i = 0; i < ARRAY_SIZE(bug->fixes); i++)
		if (same_series(version, bug->fixes[i]) && version.patch < bug->fixes[i].patch)
			return error_new(
				"Linux %lu.%lu.%lu can %s; update it (%s have the fix), or "
				"record with --engine bpf if it has commit %s",
				version.major, version.minor, version.patch, bug->harm, bug->cure,
				bug->commit);
	return NULL;
}

struct error *check_stack_reads(void)
{
	return check_for(&(struct bug){
		.harm = "deadlock when BPF reads a stack",
		.commit = "d319f344561d",
		.cure = "6.1.36, 6.3.10 and 6.4",
		.fixes = { { 6, 1, 36 }, { 6, 2, NEVER }, { 6, 3, 10 } },
	});
}

struct error *check_uprobe_output(void)
{
	return check_for(&(struct bug){
		.harm = "crash when a uprobe's BPF program is preempted",
		.commit = "f2c67a3e60d1",
		.cure = "6.1.45, 6.4.10 and 6.5",
		.fixes = { { 6, 1, 45 }, { 6, 2, NEVER }, { 6, 3, NEVER }, { 6, 4, 10 } },
	});
}
