/*
 * signal_stack SECONDS
 *
 * Burns SECONDS of CPU time in bottom(), below a handler() that runs on a stack of its own. The
 * signal is a trap in interrupted(), so no frame of libc comes between that and the trampoline.
 */
#include <signal.h>

#include "../../workloads/workload.h"

static char handler_stack[1 << 16];
static double seconds;

static NOINLINE void bottom(void)
{
	BURN(seconds);
}

static void handler(int number)
{
	(void)number;
	bottom();
}

static NOINLINE void interrupted(void)
{
	__asm__ volatile("int3" ::: "memory");
}

int main(int argc, char **argv)
{
	stack_t stack = { .ss_sp = handler_stack, .ss_size = sizeof(handler_stack) };
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	require_arguments(argc, 1, "signal_stack SECONDS");
	seconds = parse_number(argv[1]);
	if (sigaltstack(&stack, NULL) || sigaction(SIGTRAP, &action, NULL))
		err(1, "cannot install the handler");
	interrupted();
	return 0;
}
