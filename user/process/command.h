/* The command to profile: forked early, and held before its exec() until sampling has begun. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"

struct command {
	pid_t pid;  /* 0 before the fork and after the wait */
	int socket; /* to the held child; it exits if this closes */
	const char *name;
	int status; /* as a shell would give it, once it has exited */
};

/*
 * Runs as @user if that is given, else as whoever called sudo, else as we do. The child keeps our
 * signal mask, dispositions and limits, so call this before changing them.
 */
struct error *command_init(struct command *command, char **arguments, const char *user);
/* Safe on zeroes. A command that was released runs on. */
void command_deinit(struct command *command);

/* Lets the child exec(). If that fails, the error has the status that a shell would give. */
struct error *command_release(struct command *command);
/* Reaps it if it has exited. */
bool command_has_exited(struct command *command);
