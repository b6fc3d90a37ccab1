/*
 * frameless_jit SHAPE SECONDS
 *
 * Burns SECONDS in generated functions with frames of many sizes, and no frame pointer. Before each
 * call, decoy() fills the stack with return addresses that lead to the entry point too.
 *
 *   returning    main;run;enter;CODE
 *   calling      main;run;enter;CODE;callback
 *   dispatched   main;run;enter;CODE, which is jumped to, and leaves by a jump
 *   untouched    as the first, but it leaves the frame pointer of enter() alone
 *   far          as the first, but the return is out of reach
 *   stale        as that, after a dispatcher has left its frame where the code has its own
 */
#include "../workload.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define FUNCTIONS     48
#define FUNCTION_SIZE 8192
#define FAR	      6000
#define SPINS	      20000

typedef void generated(long count, void (*callback)(long));

extern char back[];
void dispatcher(long count, generated *code, char *afterwards);

#ifdef __aarch64__
__asm__(".globl dispatcher, back; .type dispatcher, @function; dispatcher:"
	"sub sp, sp, #48; stp x29, x30, [sp, #32]; mov x29, #1; br x1;"
	"back: ldp x29, x30, [sp, #32]; add sp, sp, #48; ret; .size dispatcher, . - dispatcher");

#define EMIT(at, ...) mempcpy(at, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))

static void generate(char *at, const char *shape, uint32_t frame)
{
	bool is_dispatched = !strcmp(shape, "dispatched");

	/* sub sp, sp, #frame; str fp, [sp], or stp fp, lr, [sp] */
	at = EMIT(at, 0xd10003ff | frame << 10, is_dispatched ? 0xf90003fd : 0xa9007bfd);
	if (strcmp(shape, "untouched") != 0)
		at = EMIT(at, 0xd280003d); /* mov fp, #1 */
	if (!strcmp(shape, "calling"))
		at = EMIT(at, 0xd63f0020); /* blr x1 */
	else
		at = EMIT(at, 0xf1000400, 0x54ffffe1); /* 1: subs x0, x0, #1; b.ne 1b */
	if (!strcmp(shape, "far") || !strcmp(shape, "stale"))
		at = (char *)EMIT(at, 0x14000001 + FAR / 4) + FAR;
	/* ldp fp, lr, [sp]; add sp, sp, #frame; br x2, or ret */
	EMIT(at, 0xa9407bfd, 0x910003ff | frame << 10, is_dispatched ? 0xd61f0040 : 0xd65f03c0);
}
#else
__asm__(".globl dispatcher, back; .type dispatcher, @function; dispatcher:"
	"push %rbp; sub $40, %rsp; mov $1, %ebp; jmp *%rsi;"
	"back: add $40, %rsp; pop %rbp; ret; .size dispatcher, . - dispatcher");

#define EMIT(at, ...)	 mempcpy(at, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))
#define BYTES_OF(number) (uint8_t)(number), (uint8_t)((number) >> 8), 0, 0

static void generate(char *at, const char *shape, uint32_t frame)
{
	/* push %rbp; sub $frame, %rsp */
	at = EMIT(at, 0x55, 0x48, 0x81, 0xec, BYTES_OF(frame));
	if (strcmp(shape, "untouched") != 0)
		at = EMIT(at, 0xbd, BYTES_OF(1)); /* mov $1, %ebp */
	if (!strcmp(shape, "calling"))
		at = EMIT(at, 0xff, 0xd6); /* call *%rsi */
	else
		at = EMIT(at, 0x48, 0xff, 0xcf, 0x75, 0xfb); /* 1: dec %rdi; jnz 1b */
	if (!strcmp(shape, "far") || !strcmp(shape, "stale"))
		at = (char *)EMIT(at, 0xe9, BYTES_OF(FAR)) + FAR;
	/* add $frame, %rsp; pop %rbp; jmp *%rdx, or ret */
	at = EMIT(at, 0x48, 0x81, 0xc4, BYTES_OF(frame), 0x5d);
	if (!strcmp(shape, "dispatched"))
		EMIT(at, 0xff, 0xe2);
	else
		EMIT(at, 0xc3);
}
#endif

/* Dispatched code that returns at once. */
static generated *brief;

static NOINLINE void callback(long count)
{
	SPIN(count);
}

static void decoy(long depth, void (*unused)(long));
static generated *volatile by_pointer = decoy;

static NOINLINE void decoy(long depth, void (*unused)(long))
{
	if (depth % 3)
		by_pointer(depth - 1, unused);
	else if (depth)
		decoy(depth - 1, unused);
}

static NOINLINE void enter(generated *code, long count, bool dispatches)
{
	if (dispatches)
		dispatcher(count, code, back);
	else
		code(count, callback);
}

static NOINLINE void dispatch_deeper(long count, void (*unused)(long))
{
	(void)unused;
	dispatcher(count, brief, back);
}

static NOINLINE void wipe(long count, void (*unused)(long))
{
	volatile long words[128];

	(void)unused;
	for (int i = 0; i < 128; i++)
		words[i] = count;
	(void)words;
}

static NOINLINE void run(char *code, const char *shape, double seconds)
{
	bool dispatches = !strcmp(shape, "dispatched");

	while (thread_cpu_seconds() < seconds) {
		for (long i = 0; i < FUNCTIONS; i++) {
			/* A dispatcher's frame counts only if no return address lies below it. */
			enter(dispatches && i % 4 ? wipe : decoy, 60, false);
			if (!strcmp(shape, "stale")) {
				enter(wipe, 0, false);
				enter(dispatch_deeper, 1, false);
			}
			enter((generated *)(code + i * FUNCTION_SIZE), SPINS, dispatches);
		}
	}
}

int main(int argc, char **argv)
{
	const size_t size = (FUNCTIONS + 1UL) * FUNCTION_SIZE;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require_arguments(argc, 2, "frameless_jit SHAPE SECONDS");
	if (code == MAP_FAILED)
		err(1, "mmap");
	for (long i = 0; i < FUNCTIONS; i++)
		generate(code + i * FUNCTION_SIZE, argv[1],
			 16 * (1 + (strcmp(argv[1], "dispatched") ? i : i / 3)));
	brief = (generated *)(code + size - FUNCTION_SIZE);
	generate((char *)brief, "dispatched", 16);
	__builtin___clear_cache(code, code + size);
	run(code, argv[1], parse_number(argv[2]));
	return 0;
}
