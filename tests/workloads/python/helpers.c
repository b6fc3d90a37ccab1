/* What the Python workloads call through ctypes. */
#include "../workload.h"

#include <pthread.h>

void spin_in_c(int milliseconds);
void descend(int depth, int milliseconds);
void call_back(void (*function)(void));
void call_back_from_thread(void (*function)(void), int times);
void spoil(void **word, void *garbage, int milliseconds);

NOINLINE void spin_in_c(int milliseconds)
{
	BURN(milliseconds / 1e3);
}

NOINLINE void descend(int depth, int milliseconds)
{
	volatile char room[64] = { 0 };

	if (depth)
		descend(depth - 1, milliseconds);
	else
		spin_in_c(milliseconds);
	room[0]++;
}

NOINLINE void call_back(void (*function)(void))
{
	function();
}

struct calls {
	void (*function)(void);
	int times;
};

/* Python makes a thread state for each call, and frees it afterwards. */
static void *foreign_thread(void *argument)
{
	const struct calls *calls = argument;

	for (int i = 0; i < calls->times; i++) {
		call_back(calls->function);
		spin_in_c(5);
	}
	return NULL;
}

void call_back_from_thread(void (*function)(void), int times)
{
	pthread_t thread;

	pthread_create(&thread, NULL, foreign_thread, &(struct calls){ function, times });
	pthread_join(thread, NULL);
}

/* The interpreter never sees the garbage, if the caller keeps the GIL. */
void spoil(void **word, void *garbage, int milliseconds)
{
	void *sound = *word;

	*(void *volatile *)word = garbage;
	spin_in_c(milliseconds);
	*(void *volatile *)word = sound;
}
