#pragma once

#include "worker/elf_file.h"
#include "worker/function_list.h"

/* Adds NAME@plt for each stub. The file's own symbols must be in @functions already. */
void add_plt_stubs(struct function_list *functions);
