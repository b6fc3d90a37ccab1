/* Waits in known places. Prints "NAME SECONDS" for what it measured of them. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int channel[2], back[2];
static double amount;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The part of @statement's time that the thread spent off its CPU. */
#define TIMED(statement)                                                            \
	do {                                                                        \
		double start_ = now() - thread_cpu_seconds();                       \
		statement;                                                          \
		printf("%s %f\n", __func__, now() - thread_cpu_seconds() - start_); \
	} while (0)

#define SLEEP(seconds) usleep((useconds_t)((seconds)*1e6))

static pthread_t start(void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 1 << 17);
	if (pthread_create(&thread, &attributes, function, NULL))
		errx(1, "cannot start a thread");
	return thread;
}

static NOINLINE void work(double seconds)
{
	TIMED(BURN(seconds));
}

static NOINLINE void nap(double seconds)
{
	TIMED(SLEEP(seconds));
}

static NOINLINE void doze(int times, double seconds)
{
	for (int i = 0; i < times; i++)
		SLEEP(seconds);
}

static NOINLINE void take_lock(void)
{
	TIMED(pthread_mutex_lock(&mutex));
}

static NOINLINE void read_pipe(void)
{
	char byte;

	TIMED(if (read(channel[0], &byte, 1) != 1) err(1, "read"));
}

static void *locker(void *unused)
{
	double began = now();

	pthread_setname_np(pthread_self(), __func__);
	take_lock();
	BURN(amount / 2);
	printf("%s %f\n", __func__, now() - began);
	return unused;
}

static void *reader(void *unused)
{
	double began = now();

	pthread_setname_np(pthread_self(), __func__);
	read_pipe();
	printf("%s %f\n", __func__, now() - began);
	return unused;
}

static void *rival(void *unused)
{
	BURN(amount);
	return unused;
}

static NOINLINE void *idler(void *unused)
{
	pthread_barrier_wait(&barrier);
	pause();
	return unused;
}

static void contend(void)
{
	pthread_t threads[2];

	if (pipe(channel))
		err(1, "pipe");
	pthread_mutex_lock(&mutex);
	threads[0] = start(locker);
	threads[1] = start(reader);
	doze(20, 0.001);
	nap(amount);
	pthread_mutex_unlock(&mutex);
	SLEEP(amount);
	if (write(channel[1], "", 1) != 1)
		err(1, "write");
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
}

static void stay_on_this_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
}

static void compete(void)
{
	pthread_t thread;

	stay_on_this_cpu();
	thread = start(rival);
	work(amount);
	pthread_join(thread, NULL);
}

static void idle(void)
{
	pthread_barrier_init(&barrier, NULL, (unsigned int)amount + 1);
	for (int i = 0; i < amount; i++)
		start(idler);
	pthread_barrier_wait(&barrier);
	gate();
}

static NOINLINE void pass_byte(int from, int to)
{
	char byte;

	if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
		err(1, "pass_byte");
}

static void *echo(void *unused)
{
	for (long i = 0; i < (long)amount; i++)
		pass_byte(channel[0], back[1]);
	return unused;
}

/* On one CPU, each pass of the byte costs a switch. Prints the CPU time of one. */
static void ping_pong(void)
{
	pthread_t thread;
	clock_t began;

	if (pipe(channel) || pipe(back) || write(back[1], "", 1) != 1)
		err(1, "pipe");
	stay_on_this_cpu();
	gate();
	began = clock();
	thread = start(echo);
	for (long i = 0; i < (long)amount; i++)
		pass_byte(back[0], channel[1]);
	pthread_join(thread, NULL);
	printf("switch %.12f\n", (double)(clock() - began) / CLOCKS_PER_SEC / (2 * amount));
}

int main(int argc, char **argv)
{
	require_arguments(argc, 2, "waits nap|contend|compete SECONDS, idle|ping-pong|doze N");
	amount = parse_number(argv[2]);
	if (!strcmp(argv[1], "nap")) {
		work(amount);
		nap(2 * amount);
	} else if (!strcmp(argv[1], "contend")) {
		contend();
	} else if (!strcmp(argv[1], "compete")) {
		compete();
	} else if (!strcmp(argv[1], "idle")) {
		idle();
	} else if (!strcmp(argv[1], "ping-pong")) {
		ping_pong();
	} else if (!strcmp(argv[1], "doze")) {
		stay_on_this_cpu();
		doze((int)amount, 10e-6);
	} else {
		errx(2, "no such mode: %s", argv[1]);
	}
	return 0;
}
