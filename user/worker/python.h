/* Recognises CPython by its symbols, whatever the file is called and whatever else is in it. */
#pragma once

#include "script/description.h"
#include "worker/elf_file.h"

/* False if the file holds no CPython. */
bool describe_python(struct elf_set *set, struct runtime_description *runtime);
