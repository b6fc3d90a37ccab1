/* What the kernel, its settings and our privileges allow a recording to do. */
#pragma once

#include "binary/cache.h"
#include "doctor/findings.h"

void examine_machine(struct findings *findings, const struct cache_settings *cache);
