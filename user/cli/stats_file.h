/* --stats: the run's own figures. */
#pragma once

#include "base/atomic_file.h"
#include "record/recorder.h"

/* Does nothing if @path is NULL. */
struct error *stats_file_open(struct atomic_file *file, const char *path);
/* Logs the figures for -v, and writes them if @file was opened. */
struct error *stats_file_write(struct atomic_file *file, struct recorder *recorder);
