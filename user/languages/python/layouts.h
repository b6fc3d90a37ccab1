/* The layouts of CPython's objects. Tests hold each against the headers of a real build. */
#pragma once

#include "base/cursor.h"
#include "script/description.h"

/* For the version in @runtime. @state is what the file has at _PyRuntime. */
enum runtime_refusal find_python_layout(struct cursor state, struct runtime_description *runtime);
