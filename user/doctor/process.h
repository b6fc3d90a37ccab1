/* How well a running process will profile. It needs no BPF, and does not disturb the process. */
#pragma once

#include "doctor/findings.h"
#include "symbol/debug_files.h"

/* Whatever it finds is at worst a limitation. */
void examine_process(struct findings *findings, u32 pid, const struct debug_search *search);
