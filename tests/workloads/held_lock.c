/*
 * held_lock SECONDS HANDLERS
 *
 * refresh_cache() holds a mutex for 60 ms of work and 140 ms of sleep, in every 300 ms, and the
 * handlers queue up behind it, each to sleep under it for an instant. Around them are decoys: a
 * harmless sleep, a second mutex that two threads fight over, and an idle pool.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "workload.h"

#define IDLE_THREADS 32
#define MOST_THREADS 128

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static atomic_bool is_over;

static NOINLINE void refresh_cache(void)
{
	pthread_mutex_lock(&cache_lock);
	BURN(0.06);
	usleep(140000);
	pthread_mutex_unlock(&cache_lock);
	usleep(100000);
}

static NOINLINE void handle_request(void)
{
	pthread_mutex_lock(&cache_lock);
	usleep(50);
	pthread_mutex_unlock(&cache_lock);
	usleep(5000);
}

static NOINLINE void harmless_sleep(void)
{
	usleep(150000);
	BURN(0.02);
}

static NOINLINE void count_stats(void)
{
	pthread_mutex_lock(&stats_lock);
	SPIN(100000);
	pthread_mutex_unlock(&stats_lock);
	SPIN(30000);
}

static NOINLINE void await_work(void)
{
	pthread_mutex_lock(&pool_lock);
	while (!is_over)
		pthread_cond_wait(&has_work, &pool_lock);
	pthread_mutex_unlock(&pool_lock);
}

struct role {
	const char *name;
	void (*step)(void);
	int threads;
	atomic_int started;
};

static void *play(void *argument)
{
	struct role *role = argument;
	char name[32];

	snprintf(name, sizeof(name), "%s-%d", role->name, role->started++);
	pthread_setname_np(pthread_self(), name);
	while (!is_over)
		role->step();
	return NULL;
}

int main(int argc, char **argv)
{
	struct role roles[] = {
		{ "handler", handle_request, 0, 0 },	 { "refresher", refresh_cache, 1, 0 },
		{ "sleeper", harmless_sleep, 1, 0 },	 { "counter", count_stats, 2, 0 },
		{ "pool", await_work, IDLE_THREADS, 0 },
	};
	pthread_t threads[MOST_THREADS];
	int count = 0;

	require_arguments(argc, 2, "held_lock SECONDS HANDLERS");
	roles[0].threads = (int)parse_number(argv[2]);
	for (size_t i = 0; i < sizeof(roles) / sizeof(*roles); i++) {
		for (int number = 0; number < roles[i].threads && count < MOST_THREADS; number++) {
			if (pthread_create(&threads[count++], NULL, play, &roles[i]))
				errx(1, "pthread_create");
		}
	}
	gate();
	usleep((useconds_t)(parse_number(argv[1]) * 1e6));
	pthread_mutex_lock(&pool_lock);
	is_over = true;
	pthread_cond_broadcast(&has_work);
	pthread_mutex_unlock(&pool_lock);
	while (count)
		pthread_join(threads[--count], NULL);
	return 0;
}
