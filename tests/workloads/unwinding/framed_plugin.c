/* A library for plugins.c. Its builds differ in the name WORK and in FRAME_SIZE. */
#include "../workload.h"

#ifndef FRAME_SIZE
#define FRAME_SIZE 256
#endif

void WORK(double seconds);

void WORK(double seconds)
{
	char frame[FRAME_SIZE];

	__asm__ volatile("" : : "r"(frame) : "memory");
	BURN(seconds);
}
