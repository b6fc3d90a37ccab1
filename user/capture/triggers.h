/* The names that -e takes. */
#pragma once

#include "base/error.h"
#include "capture/settings.h"

/* @name must outlive the trigger. Whether the machine has the event is found out later. */
struct error *trigger_parse(struct trigger *trigger, const char *name);
