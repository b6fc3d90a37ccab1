/* What an entry is declared in. DWARF links only downwards, so a unit is walked at its first use.
 */
#pragma once

#include "base/table.h"
#include "worker/dwarf_attributes.h"

struct dwarf_scopes {
	struct table places, units;
};

struct dwarf_place {
	const void *entry;
	Dwarf_Die scope; /* a namespace, class or function; all zeroes at the top of a unit */
	u32 number;	 /* of a class without a name, among its like in its scope; from 1 */
};

void dwarf_scopes_init(struct dwarf_scopes *scopes);
void dwarf_scopes_deinit(struct dwarf_scopes *scopes);

/* Of a namespace, a type or a function. */
struct dwarf_place dwarf_scopes_find(struct dwarf_scopes *scopes, Dwarf_Die *die);
/* Not with -g1, where a function that seems to have no parameters may have any. */
bool dwarf_scopes_has_types(struct dwarf_scopes *scopes, Dwarf_Die *die);

/* Whether it is the class of a lambda. */
bool is_closure(Dwarf_Die *type);

static inline bool is_class(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_structure_type || dwarf_tag(die) == DW_TAG_class_type;
}
