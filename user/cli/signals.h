/* Signals as a descriptor, so that they wake a poll() and interrupt nothing else. */
#pragma once

#include <sys/signalfd.h>

#include "base/error.h"

/* Blocks SIGINT, SIGTERM, SIGHUP, SIGCHLD and SIGWINCH. Call it before any thread starts. */
struct error *signals_open(int *fd);
/* False if none is waiting. */
bool signals_next(int fd, struct signalfd_siginfo *signal);
bool asks_to_stop(const struct signalfd_siginfo *signal);
/* Takes all that are waiting, and says whether one of them does. */
bool signals_ask_to_stop(int fd);

/* A closed pipe and a file-size limit then give errors from write(). */
void ignore_write_signals(void);
