/* Fetches debug files from the servers in DEBUGINFOD_URLS. One thread at a time may use it. */
#pragma once

#include "base/error.h"

struct debuginfod;

struct error *debuginfod_create(struct debuginfod **result);
void debuginfod_destroy(struct debuginfod *self);

/* A descriptor, or -1. After one time-out it asks no more. @path is for messages. */
int debuginfod_fetch(struct debuginfod *self, const char *build_id, const char *path);
