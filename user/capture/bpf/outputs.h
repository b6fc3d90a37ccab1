/* The perf events through which the programs are run, and those that take what they send. */
#pragma once

#include "capture/bpf/programs.h"
#include "capture/buffer_set.h"

/* Opens the buffers. Do it before loading, and perf tells us the names of our own programs. */
struct error *outputs_open_buffers(struct buffer_set *buffers);
/* The programs run from here on. */
struct error *outputs_connect(struct buffer_set *buffers, struct programs *programs);

/* Returns a descriptor that keeps the event open and the program attached, or less than 0. */
int link_to_event(int program_fd, int event_fd, union trigger_cookie cookie);
