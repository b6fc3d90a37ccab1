/* A real recording, of a child that runs known code for a moment. */
#pragma once

#include "doctor/findings.h"
#include "symbol/settings.h"

/* It forks, so no other thread may be running. */
void run_trial(struct findings *findings, const struct symbol_settings *symbols);
