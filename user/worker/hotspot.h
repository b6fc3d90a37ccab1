/* Recognises HotSpot's library. */
#pragma once

#include "script/description.h"
#include "worker/elf_file.h"

/* Finds only its symbols: see runtime/hotspot/jvm.h. False for any other file. */
bool describe_hotspot(struct elf_set *set, struct runtime_description *runtime);
