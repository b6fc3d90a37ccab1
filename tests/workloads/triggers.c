/* triggers KIND COUNT: causes COUNT events of one kind, each kind under a function of its own. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define PAGE 4096L

static NOINLINE void touch_pages(long count)
{
	volatile char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)pages, count * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * PAGE] = 1;
}

/* The current folder must be on a disk. */
static NOINLINE void read_from_disk(long count)
{
	int fd = open(".", O_TMPFILE | O_RDWR, 0600);
	static const char page[PAGE] = { 1 };
	volatile char *pages;

	for (long i = 0; i < count; i++)
		if (write(fd, page, PAGE) != PAGE)
			err(1, "write");
	pages = mmap(NULL, count * PAGE, PROT_READ, MAP_SHARED, fd, 0);
	if (pages == MAP_FAILED || fsync(fd) || posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) ||
	    madvise((void *)pages, count * PAGE, MADV_RANDOM))
		err(1, "cannot evict the file");
	for (long i = 0; i < count; i++)
		(void)pages[i * PAGE];
}

static NOINLINE void nap(long count)
{
	while (count--)
		usleep(1000);
}

/* Between CPUs 0 and 1. */
static NOINLINE void hop(long count)
{
	while (count--) {
		cpu_set_t other;

		CPU_ZERO(&other);
		CPU_SET(!sched_getcpu(), &other);
		if (sched_setaffinity(0, sizeof(other), &other))
			err(1, "sched_setaffinity");
	}
}

static NOINLINE void probed(void)
{
	getppid();
}

static NOINLINE void call(long count)
{
	while (count--)
		probed();
}

static void *call_there(void *count)
{
	call(*(long *)count);
	return NULL;
}

static NOINLINE void call_in_thread(long count)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, call_there, &count) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*cause)(long count);
	} kinds[] = { { "touch", touch_pages }, { "read", read_from_disk },
		      { "nap", nap },		{ "hop", hop },
		      { "call", call },		{ "thread", call_in_thread } };

	require_arguments(argc, 2, "triggers touch|read|nap|hop|call|thread COUNT");
	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
		if (strcmp(argv[1], kinds[i].name) != 0)
			continue;
		gate();
		kinds[i].cause((long)parse_number(argv[2]));
		return 0;
	}
	errx(2, "unknown kind: %s", argv[1]);
}
