/*
 * __cxa_demangle() has no limit on what it writes. So packaging/demangler.mk has it, and nothing
 * else, allocate through this file, which stops it when it asks for too much.
 */
#include "worker/llvm_demangle.h"

#include <setjmp.h>
#include <string.h>

#include "base/arena.h"
#include "base/memory.h"

struct attempt {
	struct arena memory;
	size_t largest_block;
	jmp_buf too_large;
};

/* An allocator is given no context. */
static _Thread_local struct attempt *current;

/* A build without a network may lack it. */
__attribute__((weak)) char *llvm_cxa_demangle(const char *mangled, char *buffer, size_t *size,
					      int *status);
void *attempt_malloc(size_t size) __asm__("__wrap_malloc");
void *attempt_realloc(void *old, size_t size) __asm__("__wrap_realloc");
void attempt_free(void *block) __asm__("__wrap_free");

/* A block follows its size. */
void *attempt_malloc(size_t size)
{
	const size_t alignment = _Alignof(max_align_t);
	char *block;

	if (size > current->largest_block)
		longjmp(current->too_large, 1);
	block = arena_alloc(&current->memory, alignment + size);
	block += alignment - (uintptr_t)block % alignment;
	((size_t *)block)[-1] = size;
	return block;
}

void *attempt_realloc(void *old, size_t size)
{
	void *block = attempt_malloc(size);

	return old ? memcpy(block, old, MIN(size, ((size_t *)old)[-1])) : block;
}

void attempt_free(void *block __attribute__((unused)))
{
}

static const char *make_attempt(const char *mangled)
{
	if (setjmp(current->too_large))
		return NULL;
	return llvm_cxa_demangle ? llvm_cxa_demangle(mangled, NULL, NULL, NULL) : NULL;
}

char *llvm_demangle(const char *mangled, size_t longest)
{
	/* Its buffer grows by doubling. */
	struct attempt attempt = { .largest_block = 2 * longest };
	const char *plain;
	char *copy;

	current = &attempt;
	plain = make_attempt(mangled);
	current = NULL;
	copy = plain ? must_strdup(plain) : NULL;
	arena_deinit(&attempt.memory);
	return copy;
}
