/* Turns each uprobe:FILE:FUNCTION into breakpoints, in as few processes as will do. */
#pragma once

#include "capture/capture.h"
#include "collect/catalog.h"

struct error *place_uprobes(const struct capture_settings *settings, struct capture *capture,
			    struct catalog *catalog);
