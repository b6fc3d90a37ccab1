/* Gathers what various tables say of a file's functions, and settles where they disagree. */
#pragma once

#include "base/arena.h"
#include "tables/symbol_index.h"
#include "worker/elf_file.h"
#include "worker/outlet.h"

struct function {
	u64 start, end;
	const char *name;  /* NULL if only the extent is known; must outlive the list */
	bool end_is_limit; /* it has no size: it ends where the next one starts, or here */
	bool local;
	bool is_resolver; /* it chooses the function that has its name */
};

/* Set @set and zero the rest to start. */
struct function_list {
	struct elf_set *set; /* where the names lie */
	VEC(struct function) functions;
	struct arena text; /* for names that are made up */
	bool linker_folds; /* it can make one function of several with the same code */
};

void function_list_deinit(struct function_list *list);
void function_list_add(struct function_list *list, struct function function);

typedef VEC(struct page_place) page_places;

/* Writes a struct symbol_page for every few functions, and adds to @places where each went. Only
 * _deinit may follow. */
void function_list_put(struct function_list *list, struct outlet *outlet, page_places *places);
