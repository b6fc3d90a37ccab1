/*
 * spin SECONDS [PROGRAM [ARG...]]
 *
 * Burns SECONDS of CPU time in work(), then executes PROGRAM if there is one. Built with
 * -DWORK=NAME, the function has another name at the same address. Gate: before the work.
 */
#include "workload.h"

#ifndef WORK
#define WORK work
#endif

void WORK(double seconds);

NOINLINE void WORK(double seconds)
{
	BURN(seconds);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: spin SECONDS [PROGRAM [ARG...]]");
	gate();
	WORK(parse_number(argv[1]));
	if (argc == 2)
		return 0;
	execv(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
