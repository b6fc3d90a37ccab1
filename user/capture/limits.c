#include "capture/limits.h"

#include <inttypes.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include "base/usage.h"
#include "capture/preflight.h"
#include "capture/sizing.h"

/* The BPF maps, programs and links, and what we wait on. */
#define FIXED_DESCRIPTORS 48
/* For workers, the cache, /proc and the outputs. */
#define PASSING_DESCRIPTORS 24
#define FEWEST_FILES	    8

static u64 soft_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

struct error *claim_descriptors(const struct sampling_settings *sampling)
{
	u64 needed = FIXED_DESCRIPTORS + PASSING_DESCRIPTORS + 2 * FEWEST_FILES, cpus;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	cpus = sysconf(_SC_NPROCESSORS_ONLN);
	needed += open_descriptors() + 2 * cpus;
	vec_for_each(trigger, &sampling->triggers)
		needed += counts_by_cpu(trigger) ? cpus : 1;
	if (needed <= soft_limit(RLIMIT_NOFILE))
		return NULL;
	return error_new("this recording needs %" PRIu64 " file descriptors, and the limit is "
			 "%" PRIu64 "; raise it with ulimit -n",
			 needed, soft_limit(RLIMIT_NOFILE));
}

u64 descriptors_for_files(void)
{
	u64 limit = soft_limit(RLIMIT_NOFILE), taken = open_descriptors() + PASSING_DESCRIPTORS;

	return limit > taken ? (limit - taken) / 2 : 0;
}

/* As perf_mmap() reckons: an allowance for each CPU, and beyond that the process's own limit. */
size_t lockable_buffer_size(size_t wanted, u32 cpus)
{
	u64 room = soft_limit(RLIMIT_MEMLOCK) / cpus, page = sysconf(_SC_PAGESIZE);

	if (room > wanted + page || has_capability(CAP_IPC_LOCK) ||
	    kernel_setting("perf_event_paranoid", 0) < 0)
		return wanted;
	room += kernel_setting("perf_event_mlock_kb", 0) * KIB;
	while (wanted > SMALLEST_BUFFER && wanted + page > room)
		wanted /= 2;
	return wanted;
}
