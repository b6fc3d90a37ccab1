/* Recognises a file that has V8 in it. */
#pragma once

#include "script/description.h"
#include "worker/elf_file.h"

/* False for any other file. */
bool describe_v8(struct elf_set *set, struct runtime_description *runtime);
