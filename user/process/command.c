#include "process/command.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/memory.h"

struct credentials {
	bool change;
	uid_t uid;
	gid_t gid;
	const struct passwd *account; /* or NULL */
};

/* What the child says if it could not become the command. */
struct failure {
	int in_exec;
	int error_number;
};

static bool parse_id(const char *text, unsigned int *id)
{
	char *end;

	if (!text || *text < '0' || *text > '9')
		return false;
	*id = strtoul(text, &end, 10);
	return !*end;
}

static struct error *choose_credentials(const char *user, struct credentials *credentials)
{
	const struct passwd *account;
	uid_t uid;

	if (user) {
		account = getpwnam(user) ?: (parse_id(user, &uid) ? getpwuid(uid) : NULL);
		if (!account)
			return error_new(
				"there is no user '%s'; give --user a name from getent passwd",
				user);
		*credentials = (struct credentials){ account->pw_uid != geteuid(), account->pw_uid,
						     account->pw_gid, account };
	} else if (!geteuid() && parse_id(getenv("SUDO_UID"), &uid) && uid) {
		account = getpwuid(uid);
		*credentials =
			(struct credentials){ true, uid, account ? account->pw_gid : uid, account };
		parse_id(getenv("SUDO_GID"), &credentials->gid);
	}
	return NULL;
}

static bool become(const struct credentials *credentials)
{
	const struct passwd *account = credentials->account;

	if (!credentials->change)
		return true;
	if (account &&
	    (setenv("HOME", account->pw_dir, true) || setenv("USER", account->pw_name, true) ||
	     setenv("LOGNAME", account->pw_name, true)))
		return false;
	return !(account ? initgroups(account->pw_name, credentials->gid) : setgroups(0, NULL)) &&
	       !setgid(credentials->gid) && !setuid(credentials->uid);
}

static _Noreturn void run_child(int socket, char **arguments, const struct credentials *credentials)
{
	struct failure failure = { .in_exec = become(credentials), .error_number = errno };
	char go;

	if (read(socket, &go, 1) != 1)
		_exit(STATUS_FAILED);
	if (failure.in_exec) {
		execvp(arguments[0], arguments);
		failure.error_number = errno;
	}
	send(socket, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(STATUS_FAILED);
}

struct error *command_init(struct command *command, char **arguments, const char *user)
{
	struct credentials credentials = { 0 };
	int sockets[2];
	pid_t pid;

	TRY(choose_credentials(user, &credentials));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return error_errno("cannot start %s", arguments[0]);
	pid = fork();
	if (!pid) {
		close(sockets[0]);
		run_child(sockets[1], arguments, &credentials);
	}
	close(sockets[1]);
	if (pid < 0) {
		close(sockets[0]);
		return error_errno("cannot start %s", arguments[0]);
	}
	*command = (struct command){ .pid = pid, .socket = sockets[0], .name = arguments[0] };
	return NULL;
}

void command_deinit(struct command *command)
{
	if (command->pid && command->socket >= 0) {
		close_fd(&command->socket);
		waitpid(command->pid, NULL, 0);
	}
}

struct error *command_release(struct command *command)
{
	struct failure failure;
	struct error *error;

	/* A successful exec() closes the other end. */
	if (send(command->socket, "", 1, MSG_NOSIGNAL) != 1 ||
	    recv(command->socket, &failure, sizeof(failure), 0) != sizeof(failure)) {
		close_fd(&command->socket);
		return NULL;
	}
	errno = failure.error_number;
	if (!failure.in_exec)
		return error_new("cannot run %s as another user: %m; that takes root",
				 command->name);
	if (errno == ENOENT) {
		error = error_new("%s: command not found; check its name and PATH", command->name);
		error->status = STATUS_NOT_FOUND;
	} else {
		error = error_errno("cannot run %s", command->name);
		error->status = STATUS_NOT_EXECUTABLE;
	}
	return error;
}

bool command_has_exited(struct command *command)
{
	int status;

	if (command->pid && waitpid(command->pid, &status, WNOHANG) == command->pid) {
		command->status =
			WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
		command->pid = 0;
	}
	return !command->pid;
}
