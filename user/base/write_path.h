/*
 * The way to something that we are to write. We usually run as root, in folders that others can
 * write, so no symbolic link is followed unless root or the user who ran us owns it.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

enum missing_folders {
	MISSING_FAIL,
	MISSING_MAKE_PRIVATE, /* ours alone, even under sudo */
	MISSING_MAKE_FOR_USER,
};

struct write_path {
	char *shown; /* in messages */
	int folder;  /* -1 at first */
	char *name;  /* in the folder */
	bool must_be_new;
	enum missing_folders missing;
};

/* Sets the folder and the name. @found is what is there, or zeroes; a link only in /proc. */
struct error *write_path_resolve(struct write_path *to, const char *wanted, struct stat *found);
void write_path_deinit(struct write_path *to);
/* @code is an errno. */
struct error *write_failure(const struct write_path *to, int code);

/* Gives an O_PATH descriptor of a folder to write in. */
struct error *folder_open(int *fd, const char *path, enum missing_folders missing);

/* The id in SUDO_UID or SUDO_GID. -1, which chown() takes as "leave it", if not under sudo. */
u32 sudo_id(const char *variable);
bool is_trusted_owner(uid_t owner);
