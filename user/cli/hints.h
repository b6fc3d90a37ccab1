/* Warnings for command lines that work, but seldom do what was meant. */
#pragma once

#include "capture/settings.h"
#include "model/view.h"

/* -p $(pidof NAME), unquoted, makes the second pid the duration. @seconds may be NULL. */
void hint_if_seconds_are_an_id(const struct target_settings *target, const char *seconds);
/* The master of a server sleeps while its children work. */
void hint_at_children(const struct target_settings *target, const struct profile *profile);
/* A stack has the name of its thread, and not that of its process. */
void hint_if_focus_names_process(const struct view_options *view, const struct profile *profile);
