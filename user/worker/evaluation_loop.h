/* Finds the code of an interpreter's evaluation loop. */
#pragma once

#include "script/description.h"
#include "worker/named_symbols.h"

/*
 * Sets the loop of @runtime, and where its state is from that. @cold need not be defined, and is
 * NULL if the loop is too small for one. False if @loop is no code of this file.
 */
bool locate_loop(struct elf_set *set, const struct named_symbol *loop,
		 const struct named_symbol *cold, u64 state_address,
		 struct runtime_description *runtime);
/* For a loop that has no symbol: the function that @caller ends with. Zeroes if there is none. */
GElf_Sym find_last_callee(const struct elf_set *set, const GElf_Sym *caller);
/* Sets the loop of @runtime to V8's builtins. False if the file has nothing like them. */
bool locate_builtins(struct elf_set *set, struct runtime_description *runtime);
