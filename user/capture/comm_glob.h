#pragma once

#include "base/error.h"
#include "control.h"

/* Compiles a shell pattern into the automaton with which the kernel matches process names. */
struct error *comm_glob_compile(struct comm_glob *glob, const char *pattern);
