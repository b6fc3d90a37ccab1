/* Finds out, before anything is loaded, what would make the kernel refuse, and says it plainly. */
#pragma once

#include "base/error.h"

bool has_capability(unsigned int capability);
bool may_use_bpf(void);

struct error *check_capabilities(void);
struct error *check_btf(void);
struct error *check_frequency(u32 frequency);
/* /proc must show the pids that we see. */
struct error *check_procfs(void);

/* The inode of our PID namespace, or 0 in the initial one. */
u64 pid_namespace(void);

/* How far our monotonic clock is ahead of the kernel's, in a time namespace. */
s64 monotonic_offset_ns(void);

/* For hashes, so that a profiled process cannot make its ids collide with another's. */
u64 secret_seed(void);

/* The value of kernel.@name, or @fallback. */
long kernel_setting(const char *name, long fallback);

#define BTF_PATH      "/sys/kernel/btf/vmlinux"
#define OLDEST_KERNEL "6.1"
/* Ends a message whose cause may not be the only one. */
#define SEE_DOCTOR " (profile doctor says more)"
