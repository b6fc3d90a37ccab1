/*
 * jit_steps STEP...
 *
 * A JIT with a few slots for code, which does as it is told:
 *
 *   map:SLOT:NAME     lists the slot in the perf map of the present process
 *   dump:CLOCK        begins a jitdump in the present folder; by monotonic, cycles or realtime
 *   load:SLOT:NAME    lists the slot there, as line 7 of NAME.src
 *   move:SLOT:SLOT    says that the code of the one has moved to the other
 *   cache             from now on, records have the present pid and the true thread
 *   grow              maps slot 16
 *   window            maps a part of a file there instead, just after the other slots
 *   flush             writes what the two have listed; the exit does so too
 *   cut:BYTES         takes so much off the end of the jitdump
 *   run:SLOT:SECONDS  burns CPU time there, and keeps changing the bytes behind the code
 *   fork              the child goes on after "child"; the parent before, and there it exits
 *   tell, await       the parent lets a child go on that awaits that; so does its exit
 *   wait              for the children
 *   nap, gate
 */
#include "../workload.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>

#define SLOT(number) (0x10000000UL + 0x100UL * (number))
#define SLOTS	     16 /* in a page */

/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char count_down[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					    0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

static FILE *dump;
static char dump_clock[16];
static unsigned long code_indexes[2 * SLOTS], loads;
static int news[2], cached_pid;

static void put(unsigned long value, size_t size)
{
	fwrite(&value, size, 1, dump);
}

static unsigned long dump_time(void)
{
	struct timespec now;

	if (!strcmp(dump_clock, "cycles"))
		return __builtin_ia32_rdtsc();
	clock_gettime(strcmp(dump_clock, "realtime") ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000UL + now.tv_nsec;
}

static void begin_dump(void)
{
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (!dump || setvbuf(dump, malloc(1 << 20), _IOFBF, 1 << 20) ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "%s", path);
	put(0x4a695444, 4);
	put(1, 4);
	put(40, 4);
	put(62, 8);
	put(getpid(), 4);
	put(dump_time(), 8);
	put(!strcmp(dump_clock, "cycles"), 8);
}

static void begin_record(int kind, size_t size)
{
	put(kind, 4);
	put(16 + size, 4);
	put(dump_time(), 8);
}

static void load(int slot, const char *name)
{
	begin_record(2, 32 + strlen(name) + sizeof(".src"));
	put(SLOT(slot), 8);
	put(1, 8);
	put(SLOT(slot), 8);
	put(7, 8);
	fprintf(dump, "%s.src%c", name, 0);

	begin_record(0, 40 + strlen(name) + 1 + sizeof(count_down));
	put(cached_pid ?: getpid(), 4);
	put(getpid(), 4);
	put(SLOT(slot), 8);
	put(SLOT(slot), 8);
	put(sizeof(count_down), 8);
	put(code_indexes[slot] = ++loads, 8);
	fprintf(dump, "%s%c", name, 0);
	fwrite(count_down, sizeof(count_down), 1, dump);
}

static void move(int from, int to)
{
	begin_record(1, 48);
	put(getpid(), 4);
	put(getpid(), 4);
	put(SLOT(to), 8);
	put(SLOT(from), 8);
	put(SLOT(to), 8);
	put(sizeof(count_down), 8);
	put(code_indexes[to] = code_indexes[from], 8);
}

static void list_in_map(int slot, const char *name)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	if (!map)
		err(1, "%s", path);
	fprintf(map, "%lx %zx %s\n", SLOT(slot), sizeof(count_down), name);
	fclose(map);
}

static void run(int slot, double seconds)
{
	for (double until = thread_cpu_seconds() + seconds; thread_cpu_seconds() < until;) {
		++*(long *)(SLOT(slot) + 32);
		((void (*)(long))SLOT(slot))(SPINS_PER_CLOCK_READ);
	}
}

static void map_slots(int first)
{
	if (mmap((void *)SLOT(first), SLOT(SLOTS) - SLOT(0), PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	for (int slot = first; slot < first + SLOTS; slot++)
		memcpy((void *)SLOT(slot), count_down, sizeof(count_down));
}

static void map_window(void)
{
	if (mmap((void *)SLOT(SLOTS), 4096, PROT_READ, MAP_PRIVATE | MAP_FIXED_NOREPLACE,
		 open("/proc/self/exe", O_RDONLY), 8192) == MAP_FAILED)
		err(1, "mmap");
}

/* Returns the step to go on after. */
static char **branch(char **step)
{
	fflush(NULL);
	if (pipe(news))
		err(1, "pipe");
	if (fork())
		return step;
	close(news[1]);
	while (strcmp(*step, "child") != 0)
		step++;
	return step;
}

static void take(const char *step)
{
	char name[64];
	double seconds;
	int slot, other;

	if (sscanf(step, "map:%d:%63s", &slot, name) == 2)
		list_in_map(slot, name);
	else if (sscanf(step, "dump:%15s", dump_clock) == 1)
		begin_dump();
	else if (sscanf(step, "load:%d:%63s", &slot, name) == 2)
		load(slot, name);
	else if (sscanf(step, "move:%d:%d", &slot, &other) == 2)
		move(slot, other);
	else if (sscanf(step, "run:%d:%lf", &slot, &seconds) == 2)
		run(slot, seconds);
	else if (sscanf(step, "cut:%d", &other) == 1)
		other = fflush(dump) ?: ftruncate(fileno(dump), ftell(dump) - other);
	else if (!strcmp(step, "cache"))
		cached_pid = getpid();
	else if (!strcmp(step, "grow"))
		map_slots(SLOTS);
	else if (!strcmp(step, "window"))
		map_window();
	else if (!strcmp(step, "flush"))
		fflush(dump);
	else if (!strcmp(step, "tell"))
		close(news[1]);
	else if (!strcmp(step, "await"))
		other = (int)read(news[0], name, 1);
	else if (!strcmp(step, "wait"))
		wait(NULL);
	else if (!strcmp(step, "nap"))
		usleep(50000);
	else if (!strcmp(step, "gate"))
		gate();
	else
		errx(1, "no such step: %s", step);
}

int main(int argc, char **argv)
{
	require_arguments(argc, MAX(argc - 1, 1), "jit_steps STEP...");
	map_slots(0);
	for (char **step = argv + 1; *step && strcmp(*step, "child") != 0; step++) {
		if (strcmp(*step, "fork") != 0)
			take(*step);
		else
			step = branch(step);
	}
	return 0;
}
