#include "model/kernel_frames.h"

#include <fnmatch.h>

#include "base/prefix.h"

bool is_tracing_function(const char *name)
{
	static const char *const starts[] = {
		"bpf_prog_",   "bpf_trace_run", "__bpf_trace_",	  "__traceiter_",   "bpf_get_stack",
		"perf_trace_", "perf_syscall_", "do_perf_trace_", "trace_call_bpf", NULL,
	};

	return starts_with_any(name, starts);
}

bool is_interrupt_entry(const char *name)
{
	static const char *const starts[] = {
		"asm_sysvec_", "asm_common_interrupt", "fred_extint", "xen_pv_evtchn_do_upcall",
		NULL,
	};

	return starts_with_any(name, starts) || !fnmatch("el[01][ht]_[36][24]_irq", name, 0);
}

bool runs_timers(const char *name)
{
	static const char *const starts[] = {
		"__hrtimer_run_queues", "hrtimer_wakeup",  "run_timer_softirq",
		"call_timer_fn",	"process_timeout", NULL,
	};

	return starts_with_any(name, starts);
}

bool is_scheduler_function(const char *name)
{
	static const char *const starts[] = {
		"__schedule",	  "schedule",		"io_schedule", "preempt_schedule",
		"__cond_resched", "finish_task_switch", NULL,
	};

	return starts_with_any(name, starts);
}

bool ends_threads(const char *name)
{
	return starts_with(name, "zap_other_threads");
}

bool is_waking_function(const char *name)
{
	return strstr(name, "wake") || starts_with(name, "complete");
}

bool is_system_call_entry(const char *name)
{
	static const char *const starts[] = {
		"entry_SYSCALL_", "do_syscall_64", "x64_sys_call",   "el0t_64_sync",
		"el0_svc",	  "do_el0_svc",	   "invoke_syscall", NULL,
	};

	return starts_with_any(name, starts);
}
