/* What some of the kernel's functions mean. A saved profile may be from any architecture. */
#pragma once

#include <stdbool.h>

/* What lies between a tracepoint and the program that takes its stack. */
bool is_tracing_function(const char *name);
/* The frames outside it belong to whatever was interrupted. */
bool is_interrupt_entry(const char *name);
bool runs_timers(const char *name);
bool is_scheduler_function(const char *name);
/* Wakes the other threads of a process, for them to die. */
bool ends_threads(const char *name);
/* Only passes a wake-up on to the scheduler. */
bool is_waking_function(const char *name);
/* On the way from a system call's instruction to the function that serves it. */
bool is_system_call_entry(const char *name);
