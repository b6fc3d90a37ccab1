/*
 * libc_calls SECONDS
 *
 * Two threads each spend SECONDS of CPU time in qsort(), snprintf(), memcpy() and malloc(), in new
 * threads, and in the handler of a signal.
 */
#include "../workload.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

#define WORDS	  200
#define WORD_SIZE 48

static double seconds;
static volatile size_t block_size = 1 << 16;

static NOINLINE int compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static NOINLINE void print(char **words)
{
	for (int i = 0; i < WORDS; i++) {
		words[i] = malloc(WORD_SIZE);
		snprintf(words[i], WORD_SIZE, "%g %d", 1e9 / (i * 7919 % WORDS + 1), i);
	}
}

static NOINLINE void sort(char **words)
{
	qsort(words, WORDS, sizeof(*words), compare);
	for (int i = 0; i < WORDS; i++)
		free(words[i]);
}

static NOINLINE void copy(char *blocks)
{
	for (int i = 0; i < 40; i++) {
		memcpy(blocks, blocks + block_size, block_size);
		__asm__ volatile("" ::: "memory");
	}
}

static NOINLINE void handler(int number)
{
	SPIN(10000L * number);
}

static NOINLINE void signal_self(void)
{
	raise(SIGUSR1);
}

static NOINLINE void *do_nothing(void *argument)
{
	return argument;
}

static NOINLINE void *work(void *argument)
{
	char *blocks = calloc(2, block_size), *words[WORDS];
	pthread_t thread;

	for (int round = 0; thread_cpu_seconds() < seconds; round++) {
		print(words);
		sort(words);
		copy(blocks);
		signal_self();
		if (round % 32 == 0 && !pthread_create(&thread, NULL, do_nothing, NULL))
			pthread_join(thread, NULL);
	}
	free(blocks);
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require_arguments(argc, 1, "libc_calls SECONDS");
	seconds = parse_number(argv[1]);
	signal(SIGUSR1, handler);
	pthread_create(&thread, NULL, work, NULL);
	work(NULL);
	pthread_join(thread, NULL);
	return 0;
}
