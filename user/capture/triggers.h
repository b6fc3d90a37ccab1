/* The names that -e takes. */
#pragma once

#include "base/error.h"
#include "capture/settings.h"

/* @name must outlive the trigger. Whether the machine has the event is found out later. */
struct error *trigger_parse(struct trigger *trigger, const char *name);

/* Of a tracepoint or uprobe: its GROUP or FILE, which the caller frees; its NAME or FUNCTION. */
char *probe_place(const struct trigger *trigger);
const char *probe_point(const struct trigger *trigger);
