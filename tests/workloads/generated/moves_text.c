/*
 * moves_text LIBRARY program|library SECONDS STEP...
 *
 * Does this to all the text of the one or the other. Built with -DLIBRARY, it is that library.
 *
 *   remap    moves a copy over it, of which perf has no record
 *   overmap  maps memory over it, and fills that
 *   replace  maps memory over it, and puts other code where its work was
 *   dlclose  unloads the library
 *   run      burns SECONDS of CPU time in its work
 *   sleep    likewise, but asleep until stdin ends
 *   fork     the child goes on, and the parent waits for it
 *   gate
 */
#include "../workload.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

struct text {
	char *start;
	size_t size;
	void (*work)(long spins);
};

static NOINLINE void inner(long spins)
{
	if (!spins)
		gate();
	SPIN(spins);
}

void work(long spins);
void overmap(const struct text *text, const char *bytes);

NOINLINE void work(long spins)
{
	inner(spins);
	__asm__ volatile("");
}

/* Neither can call its own, since that is gone meanwhile. */
void overmap(const struct text *text, const char *bytes)
{
	if (mmap(text->start, text->size, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	memcpy(text->start, bytes, text->size);
	mprotect(text->start, text->size, PROT_READ | PROT_EXEC);
}

#ifndef LIBRARY
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char count_down[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					    0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static int find_text(struct dl_phdr_info *file, size_t size, void *result)
{
	struct text *text = result;

	(void)size;
	for (const ElfW(Phdr) *at = file->dlpi_phdr; at < file->dlpi_phdr + file->dlpi_phnum;
	     at++) {
		size_t start = file->dlpi_addr + at->p_vaddr;

		if (at->p_type != PT_LOAD || (size_t)text->work - start >= at->p_memsz)
			continue;
		text->start = (char *)(start & ~4095UL);
		text->size = (start % 4096 + at->p_memsz + 4095) & ~4095UL;
	}
	return 0;
}

static char *copy_of(const struct text *text)
{
	char *copy =
		mmap(NULL, text->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memcpy(copy, text->start, text->size);
}

static void remap(const struct text *text)
{
	char *copy = copy_of(text);

	if (mprotect(copy, text->size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, text->size, text->size, MREMAP_MAYMOVE | MREMAP_FIXED, text->start) ==
		    MAP_FAILED)
		err(1, "mremap");
}

static void replace(const struct text *text)
{
	char *other = calloc(1, text->size);

	memcpy(other + ((char *)text->work - text->start), count_down, sizeof(count_down));
	overmap(text, other);
	free(other);
}

static NOINLINE void run(const struct text *text, double seconds)
{
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;)
		text->work(SPINS_PER_CLOCK_READ);
}

int main(int argc, char **argv)
{
	void *library = argc > 4 ? dlopen(argv[1], RTLD_NOW) : NULL;

	if (!library)
		errx(2, "usage: moves_text LIBRARY program|library SECONDS STEP...");
	int is_own = !strcmp(argv[2], "program");
	__typeof__(overmap) *other_overmap = is_own ? dlsym(library, "overmap") : overmap;
	struct text text = { .work = is_own ? work : dlsym(library, "work") };

	dl_iterate_phdr(find_text, &text);
	for (char **step = argv + 4; *step; step++) {
		if (!strcmp(*step, "remap"))
			remap(&text);
		else if (!strcmp(*step, "overmap"))
			other_overmap(&text, copy_of(&text));
		else if (!strcmp(*step, "replace"))
			replace(&text);
		else if (!strcmp(*step, "dlclose"))
			dlclose(library);
		else if (!strcmp(*step, "run"))
			run(&text, parse_number(argv[3]));
		else if (!strcmp(*step, "sleep"))
			text.work(0);
		else if (!strcmp(*step, "gate"))
			gate();
		else if (fork())
			return wait(NULL) < 0;
	}
	_exit(0); /* the library's destructors may have been replaced */
}
#endif
