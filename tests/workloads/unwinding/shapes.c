/*
 * shapes SHAPE SECONDS
 *
 * Spends SECONDS of CPU time below the function SHAPE, which main() calls and whose stack is hard
 * to walk in one way. Gate: before the work.
 */
#include "../workload.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

#define REPEAT(statement)                                                                    \
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;) { \
		for (int i = 0; i < 10000; i++)                                              \
			statement;                                                           \
	}

#ifdef __aarch64__
#define SAVED_BY_INNER "x19", "x20", "x21"
#define SAVED_BY_OUTER "x19", "x22", "x23"
#define ILLEGAL	       "udf #0"
#define SPOIL_REGISTER __asm__ volatile("mov x19, #0" : : : "x19")
/* stp fp, lr, [sp, #-16]!; mov fp, sp; blr x0; ldp fp, lr, [sp], #16; ret */
#define CALLING_CODE \
	"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
#else
#define SAVED_BY_INNER "rbx", "r12", "r13"
#define SAVED_BY_OUTER "rbx", "r14", "r15"
#define ILLEGAL	       "ud2"
#define SPOIL_REGISTER __asm__ volatile("xor %%r12d, %%r12d" : : : "r12")
/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
#define CALLING_CODE   "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
#endif

typedef void function(void);

/* In odd_frames.S. Each calls @callee. */
void computed_cfa(function *callee);
void cfa_in_register(function *callee);
void without_rules(function *callee);

static double seconds;

static NOINLINE void leaf(void)
{
	BURN(seconds);
}

static NOINLINE void tiny_inner(void)
{
	__asm__ volatile("" : : : SAVED_BY_INNER);
}

static NOINLINE void tiny_outer(void)
{
	tiny_inner();
	__asm__ volatile("" : : : SAVED_BY_OUTER);
}

static void tiny_calls(void)
{
	REPEAT(tiny_outer());
}

static void library_calls(void)
{
	REPEAT(KEEP(labs(i)));
}

static void clock_calls(void)
{
	struct timespec now;

	REPEAT(clock_gettime(CLOCK_MONOTONIC, &now));
}

static NOINLINE void with_alloca(size_t size)
{
	KEEP(alloca(size));
	leaf();
}

/* Alignment and a variable size together make gcc keep the CFA in the frame. */
static void realigned(void)
{
	_Alignas(128) char aligned[128];
	size_t size = 100 + getpid() % 100;

	KEEP(aligned);
	KEEP(alloca(size));
	with_alloca(size);
}

static void handler(int number __attribute__((unused)))
{
	leaf();
	_exit(0);
}

/* The signal arrives at its first instruction, so the byte before belongs to something else. */
static NOINLINE __attribute__((naked)) void trap(void)
{
	__asm__(ILLEGAL);
}

static void signalled(void)
{
	static char memory[1 << 16];
	const stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };
	const struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };

	if (sigaltstack(&stack, NULL) || sigaction(SIGILL, &action, NULL))
		err(1, "sigaction");
	trap();
}

static int compare(const void *a, const void *b)
{
	leaf();
	return a != b;
}

static void sorted(void)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare);
}

static void *thread_main(void *argument)
{
	leaf();
	return argument;
}

static void threaded(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		errx(1, "no thread");
}

static void forked(void)
{
	if (!fork()) {
		leaf();
		_exit(0);
	}
	wait(NULL);
}

static void vforked(void)
{
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;) {
		if (!vfork())
			_exit(0);
		wait(NULL);
	}
}

static void generated(void)
{
	static const char code[] = CALLING_CODE;
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, (char *)page + sizeof(code));
	((void (*)(function *))page)(leaf);
}

static void computed(void)
{
	computed_cfa(leaf);
}

static NOINLINE void spoil_register(void)
{
	SPOIL_REGISTER;
	leaf();
}

static void in_register(void)
{
	cfa_in_register(spoil_register);
}

static void undescribed(void)
{
	without_rules(leaf);
}

#define SHAPE(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	function *run;
} shapes[] = {
	SHAPE(leaf),	    SHAPE(tiny_calls), SHAPE(library_calls), SHAPE(clock_calls),
	SHAPE(realigned),   SHAPE(signalled),  SHAPE(threaded),	     SHAPE(forked),
	SHAPE(vforked),	    SHAPE(generated),  SHAPE(computed),	     SHAPE(in_register),
	SHAPE(undescribed), SHAPE(sorted),
};

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "shapes SHAPE SECONDS");
	seconds = parse_number(argv[2]);
	gate();
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(shapes[i].name, argv[1])) {
			shapes[i].run();
			return 0;
		}
	}
	errx(2, "no such shape: %s", argv[1]);
}
