#include "capture/preflight.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/task.h"

/* The inode that the kernel reserves for the initial PID namespace. */
#define INITIAL_PID_NAMESPACE 0xeffffffcU

long kernel_setting(const char *name, long fallback)
{
	AUTO_FREE char *path = must_asprintf("/proc/sys/kernel/%s", name);
	AUTO_BYTES byte_vec text = { 0 };

	if (!read_file_at(AT_FDCWD, path, &text, KIB))
		return fallback;
	return strtol((const char *)text.items, NULL, 10);
}

u64 pid_namespace(void)
{
	struct stat status;

	/* A kernel without namespaces has no such file. */
	if (stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE)
		return 0;
	return status.st_ino;
}

s64 monotonic_offset_ns(void)
{
	s64 offset_ns = 0;

	task_clock_offset(getpid(), &offset_ns);
	return offset_ns;
}

u64 secret_seed(void)
{
	u64 seed;

	return getrandom(&seed, sizeof(seed), GRND_INSECURE) < 0 ? realtime_ns() : seed;
}

bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

bool may_use_bpf(void)
{
	return has_capability(CAP_SYS_ADMIN) ||
	       (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

struct error *check_capabilities(void)
{
	bool bpf = has_capability(CAP_BPF), perfmon = has_capability(CAP_PERFMON);

	if (may_use_bpf())
		return NULL;
	return error_new("this process lacks %s; run it as root, with "
			 "sudo" SEE_DOCTOR,
			 bpf ? "CAP_PERFMON" : (perfmon ? "CAP_BPF" : "CAP_BPF and CAP_PERFMON"));
}

struct error *check_btf(void)
{
	if (!access(BTF_PATH, R_OK))
		return NULL;
	return error_new("the kernel's BTF is missing (" BTF_PATH ": %m); "
			 "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and mount /sys");
}

struct error *check_frequency(u32 frequency)
{
	long limit = kernel_setting("perf_event_max_sample_rate", frequency);

	if (frequency <= limit)
		return NULL;
	return error_new("%u Hz is above the kernel's limit of %ld Hz; "
			 "lower -F, or raise the sysctl kernel.perf_event_max_sample_rate",
			 frequency, limit);
}

struct error *check_procfs(void)
{
	char self[32] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, NULL, 10) == getpid())
		return NULL;
	return error_new("/proc does not show our PID namespace; "
			 "mount it there, for instance with unshare --mount-proc");
}
