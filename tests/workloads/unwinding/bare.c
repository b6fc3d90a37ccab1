/*
 * bare SHAPE SECONDS
 *
 * Burns SECONDS of CPU time beneath one kind of frame that is hard to walk. Needs bare_frames.S.
 */
#include "../workload.h"

#include <pthread.h>
#include <string.h>
#include <ucontext.h>

#ifndef LARGE_FRAME
#define LARGE_FRAME (1 << 20)
#endif

typedef void callback(void);

void bare_leaf(long count);
void bare_frame(callback *function);
void bare_realigned(callback *function);
void bare_switch(callback *function);
void without_call(callback *function);
void fiber_with_null(callback *function, char *top);
void fiber_with_end(callback *function, char *top);
void on_other_stack(callback *function, char *top);

static double seconds;
static _Alignas(16) char other_stack[1 << 16];

static NOINLINE void leaf(void)
{
	BURN(seconds);
}

static NOINLINE void assembly(void)
{
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;)
		bare_leaf(SPINS_PER_CLOCK_READ);
}

static NOINLINE void third(void)
{
	bare_switch(assembly);
}

static NOINLINE void second(void)
{
	bare_realigned(third);
}

static NOINLINE void nested(void)
{
	bare_frame(second);
}

static NOINLINE void uncalled(void)
{
	without_call(leaf);
}

static NOINLINE void with_large_frame(long spins)
{
	volatile char buffer[LARGE_FRAME];

	buffer[spins % LARGE_FRAME] = 1;
	if (spins)
		bare_leaf(spins);
}

static NOINLINE void large(void)
{
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;)
		with_large_frame(SPINS_PER_CLOCK_READ);
}

/* Built with -fstack-clash-protection, this spends its time in making the frame. */
static NOINLINE void probed(void)
{
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;)
		for (int i = 0; i < 1000; i++)
			with_large_frame(0);
}

static NOINLINE void fiber(void)
{
	leaf();
	_exit(0);
}

static void context(void)
{
	ucontext_t made;

	getcontext(&made);
	made.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	makecontext(&made, fiber, 0);
	setcontext(&made);
}

static void null_fiber(void)
{
	fiber_with_null(fiber, other_stack + sizeof(other_stack));
}

static void ended_fiber(void)
{
	fiber_with_end(fiber, other_stack + sizeof(other_stack));
}

#ifdef __x86_64__
static NOINLINE void *switching(void *top)
{
	on_other_stack(leaf, top);
	return NULL;
}

/* A thread's stack lies below ours, so its callers are at lower addresses than the leaf. */
static void switched(void)
{
	_Alignas(16) char stack[1 << 14];
	pthread_t thread;

	pthread_create(&thread, NULL, switching, stack + sizeof(stack));
	pthread_join(thread, NULL);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		callback *run;
	} shapes[] = {
		{ "nested", nested },
		{ "uncalled", uncalled },
		{ "large", large },
		{ "probed", probed },
		{ "context", context },
		{ "null_fiber", null_fiber },
		{ "ended_fiber", ended_fiber },
#ifdef __x86_64__
		{ "switched", switched },
#endif
	};

	require_arguments(argc, 2, "bare SHAPE SECONDS");
	seconds = parse_number(argv[2]);
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	errx(2, "no such shape: %s", argv[1]);
}
