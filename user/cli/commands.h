/* The commands. Each may set @status, which counts only if it returns no error. */
#pragma once

#include "base/error.h"

struct error *record_command(int argc, char **argv, int *status);
struct error *report_command(int argc, char **argv, int *status);
struct error *diff_command(int argc, char **argv, int *status);
struct error *top_command(int argc, char **argv, int *status);
struct error *daemon_command(int argc, char **argv, int *status);
struct error *doctor_command(int argc, char **argv, int *status);
struct error *cache_command(int argc, char **argv, int *status);

/* Runs the one that argv[1] names, and else a recording. */
struct error *command_dispatch(int argc, char **argv, int *status);
/* For a word on a recording's command line that is no option and no duration. */
struct error *explain_stray_word(const char *word);
