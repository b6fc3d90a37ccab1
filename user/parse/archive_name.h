/* The names of the daemon's files: profile-20261225T104500.123Z.pb.gz, by their start in UTC. */
#pragma once

#include "base/compiler.h"

/* The caller frees it. */
char *archive_name(u64 start_ns);
/* False for any name that archive_name() cannot have given. */
bool archive_name_parse(const char *name, u64 *start_ns);
