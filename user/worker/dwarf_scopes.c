#include "worker/dwarf_scopes.h"

#include <dwarf.h>
#include <stdbool.h>

#include "base/text_stream.h"

#define MAX_SCOPES 64

/* Each entry is followed by all that it contains, so that is the last to begin before @offset. */
static bool find_child_around(Dwarf_Die *parent, Dwarf_Off offset, Dwarf_Die *child)
{
	Dwarf_Die next;

	if (dwarf_child(parent, child))
		return false;
	while (!dwarf_siblingof(child, &next) && dwarf_dieoffset(&next) <= offset)
		*child = next;
	return dwarf_dieoffset(child) <= offset;
}

static bool is_closure(Dwarf_Die *die)
{
	return (dwarf_tag(die) == DW_TAG_structure_type || dwarf_tag(die) == DW_TAG_class_type) &&
	       !dwarf_diename(die);
}

static unsigned int count_closures(Dwarf_Die *scope, Dwarf_Off last, int depth)
{
	unsigned int count = 0;
	Dwarf_Die die;

	if (depth > MAX_SCOPES || dwarf_child(scope, &die))
		return 0;
	do {
		count += dwarf_tag(&die) == DW_TAG_lexical_block
				 ? count_closures(&die, last, depth + 1)
				 : is_closure(&die);
	} while (!dwarf_siblingof(&die, &die) && dwarf_dieoffset(&die) <= last);
	return count;
}

/* A member that is defined outside its class is declared inside. */
static Dwarf_Die declaration_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Die declaration;

	return dwarf_formref_die(dwarf_attr(function, DW_AT_specification, &attribute),
				 &declaration)
		       ? declaration
		       : *function;
}

static void put_scopes(FILE *text, Dwarf_Die die, bool follows_declarations)
{
	Dwarf_Off offset = dwarf_dieoffset(&die);
	Dwarf_Die scope, named, child;
	int depth = 0;

	if (!dwarf_diecu(&die, &scope, NULL, NULL))
		return;
	for (named = scope; depth < MAX_SCOPES && find_child_around(&scope, offset, &child) &&
			    dwarf_dieoffset(&child) != offset;
	     scope = child, depth++) {
		if (follows_declarations && !depth && dwarf_hasattr(&child, DW_AT_specification))
			put_scopes(text, declaration_of(&child), false);
		if (is_closure(&child))
			fprintf(text, "{lambda#%u}::",
				count_closures(&named, dwarf_dieoffset(&child), 0));
		else if (dwarf_diename(&child))
			fprintf(text, "%s::", dwarf_diename(&child));
		if (dwarf_tag(&child) != DW_TAG_lexical_block)
			named = child;
	}
}

char *qualified_name(Dwarf_Die *function)
{
	char *name = NULL;
	size_t size;
	FILE *text = must_open_text(&name, &size);

	put_scopes(text, declaration_of(function), true);
	fputs(dwarf_diename(function) ?: "", text);
	fclose(text);
	return name;
}
