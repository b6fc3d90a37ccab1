/* The only cases in which a version decides: those where a probe might do harm. */
#pragma once

#include "base/error.h"

/* Fails before the oldest kernel on which the programs have been tried. */
struct error *check_kernel_age(void);

/* Each fails if the running kernel is known to have the bug. */

/*
 * With CONFIG_HARDENED_USERCOPY, bpf_probe_read_user() looked its destination up among the vmalloc
 * areas, where our maps are. That takes a spinlock, which the interrupted code may hold.
 */
struct error *check_stack_reads(void);

/*
 * bpf_perf_event_output() used its CPU's scratch space with preemption on. Of our programs, only a
 * uprobe's can be preempted by another run of itself.
 */
struct error *check_uprobe_output(void);
