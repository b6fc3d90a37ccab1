/*
 * crowd COPIES SECONDS END_FILE
 *
 * The main() of a generated program. Runs copies of itself that call its functions at random, and
 * creates END_FILE when all have ended. They mostly sleep, so that together they need about a CPU.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAUSES_PER_SECOND 5
#define CALLS_PER_PAUSE	  100
#define SPINS_PER_CALL	  10000

extern void (*const functions[])(void);
extern const long function_count;

void spin(void);

void spin(void)
{
	for (int i = 0; i < SPINS_PER_CALL; i++)
		__asm__ volatile("");
}

static void call_functions(long seconds)
{
	srandom(getpid());
	for (long round = 0; round < seconds * PAUSES_PER_SECOND; round++) {
		for (int call = 0; call < CALLS_PER_PAUSE; call++)
			functions[random() % function_count]();
		usleep(1000000 / PAUSES_PER_SECOND);
	}
}

int main(int argc, char **argv)
{
	if (argc == 2) {
		call_functions(strtol(argv[1], NULL, 10));
		return 0;
	}
	if (argc != 4)
		errx(2, "usage: crowd COPIES SECONDS END_FILE");
	for (long copies = strtol(argv[1], NULL, 10); copies > 0; copies--) {
		pid_t pid = fork();

		if (pid < 0 || (!pid && execl(argv[0], argv[0], argv[2], NULL)))
			err(1, "cannot start a copy");
	}
	for (int status; wait(&status) > 0;)
		if (status)
			errx(1, "a copy failed");
	if (creat(argv[3], 0600) < 0)
		err(1, "%s", argv[3]);
	return 0;
}
