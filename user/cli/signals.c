#include "cli/signals.h"

#include <signal.h>
#include <unistd.h>

struct error *signals_open(int *fd)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGWINCH);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	/* If our parent ignored this one, our children would leave no status. */
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? error_errno("cannot wait for signals") : NULL;
}

bool signals_next(int fd, struct signalfd_siginfo *signal)
{
	return read(fd, signal, sizeof(*signal)) == sizeof(*signal);
}

bool asks_to_stop(const struct signalfd_siginfo *signal)
{
	return signal->ssi_signo == SIGINT || signal->ssi_signo == SIGTERM ||
	       signal->ssi_signo == SIGHUP;
}

bool signals_ask_to_stop(int fd)
{
	struct signalfd_siginfo signal;
	bool stop = false;

	while (signals_next(fd, &signal))
		stop |= asks_to_stop(&signal);
	return stop;
}

void ignore_write_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}
