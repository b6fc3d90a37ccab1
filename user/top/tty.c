#include "top/tty.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>

#include "base/io.h"

#define MESSAGE_PREFIX "profile: "

/* A signal handler can reach nothing else, and a process has but one terminal. */
static struct {
	volatile sig_atomic_t borrowed;
	bool guarded;
	struct termios modes;
	char farewell[256];
	int real_stderr, messages;
	char held[8 * KIB];
	size_t held_size;
} tty = { .real_stderr = -1, .messages = -1 };

/* The oldest lines make room. */
static bool hold_messages(void)
{
	const size_t half = sizeof(tty.held) / 2;
	bool any = false;

	for (;; any = true) {
		ssize_t count;

		if (tty.held_size == sizeof(tty.held)) {
			const char *end = memchr(tty.held + half, '\n', half);
			size_t dropped = end ? (size_t)(end + 1 - tty.held) : half;

			tty.held_size -= dropped;
			memmove(tty.held, tty.held + dropped, tty.held_size);
		}
		count = read(tty.messages, tty.held + tty.held_size,
			     sizeof(tty.held) - tty.held_size);
		if (count <= 0)
			return any;
		tty.held_size += (size_t)count;
	}
}

/* Safe in a signal handler. */
void tty_return(void)
{
	tty.borrowed = false;
	if (tty.messages < 0)
		return;
	dup2(tty.real_stderr, STDERR_FILENO);
	hold_messages();
	write_all(STDERR_FILENO, tty.held, tty.held_size);
	tty.held_size = 0;
	close_fd(&tty.real_stderr);
	close_fd(&tty.messages);
}

/* TCOON undoes only a TCOOFF. */
void tty_restart_output(void)
{
	tcflow(STDOUT_FILENO, TCOOFF);
	tcflow(STDOUT_FILENO, TCOON);
}

static void rescue(void)
{
	if (!tty.borrowed)
		return;
	tty_restart_output();
	tcsetattr(STDOUT_FILENO, TCSANOW, &tty.modes);
	write_all(STDOUT_FILENO, tty.farewell, strlen(tty.farewell));
	tty_return();
}

static void rescue_and_die(int number)
{
	rescue();
	raise(number);
}

static void guard(void)
{
	static const int fatal[] = { SIGQUIT, SIGILL,  SIGABRT, SIGBUS,	 SIGFPE,
				     SIGSEGV, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction action = { .sa_handler = rescue_and_die, .sa_flags = SA_RESETHAND }, old;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	}
	before_out_of_memory(rescue);
	tty.guarded = true;
}

/* The pipe never blocks: when it is full, a message is dropped and its thread goes on. */
static struct error *divert_stderr(void)
{
	int ends[2];

	tty.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (tty.real_stderr < 0 || pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return error_errno("cannot hold back messages");
	dup2(ends[1], STDERR_FILENO);
	close(ends[1]);
	tty.messages = ends[0];
	return NULL;
}

struct error *tty_borrow(const char *farewell)
{
	if (tcgetattr(STDOUT_FILENO, &tty.modes))
		return error_errno("cannot read the terminal's settings");
	snprintf(tty.farewell, sizeof(tty.farewell), "%s", farewell);
	if (!tty.guarded)
		guard();
	if (isatty(STDERR_FILENO))
		TRY(divert_stderr());
	tty.borrowed = true;
	return NULL;
}

int tty_message_fd(void)
{
	return tty.messages;
}

char *tty_take_message(void)
{
	const size_t prefix = strlen(MESSAGE_PREFIX);
	const char *start, *end;

	if (tty.messages < 0 || !hold_messages() || !tty.held_size)
		return NULL;
	end = tty.held + tty.held_size - (tty.held[tty.held_size - 1] == '\n');
	start = memrchr(tty.held, '\n', (size_t)(end - tty.held));
	start = start ? start + 1 : tty.held;
	if ((size_t)(end - start) > prefix && !memcmp(start, MESSAGE_PREFIX, prefix))
		start += prefix;
	return must_asprintf("%.*s", (int)(end - start), start);
}
