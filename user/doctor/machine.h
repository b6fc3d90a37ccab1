/* What the kernel, its settings and our privileges allow a recording to do. */
#pragma once

#include "doctor/findings.h"
#include "files/cache.h"

void examine_machine(struct findings *findings, const struct cache_settings *cache);
