#include "worker/dwarf_scopes.h"

#define MAX_NESTING 64

struct walked_unit {
	const Dwarf_CU *unit;
	bool has_types;
};

struct walk {
	struct table *places;
	bool has_types;
};

void dwarf_scopes_init(struct dwarf_scopes *scopes)
{
	*scopes = (struct dwarf_scopes){ TABLE_OF(struct dwarf_place, scope),
					 TABLE_OF(struct walked_unit, has_types) };
}

void dwarf_scopes_deinit(struct dwarf_scopes *scopes)
{
	table_deinit(&scopes->places);
	table_deinit(&scopes->units);
}

static void note_place(struct walk *walk, Dwarf_Die *die, struct dwarf_place *last)
{
	bool is_numbered = is_class(die) && !dwarf_hasattr(die, DW_AT_name) &&
			   !dwarf_hasattr(die, DW_AT_signature);
	struct dwarf_place *place;

	if (!last->scope.addr && !is_numbered)
		return;
	place = table_insert(walk->places, &die->addr, NULL);
	place->scope = last->scope;
	place->number = is_numbered ? ++last->number : 0;
}

/* @last has the scope that @parent is or lies in, and the last number given out in it. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, struct dwarf_place *last, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING)
		return;
	for_each_child(die, parent) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_lexical_block:
			walk_children(walk, &die, last, depth + 1);
			break;
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
		case DW_TAG_typedef:
			walk->has_types = true;
			__attribute__((fallthrough));
		case DW_TAG_namespace:
		case DW_TAG_subprogram:
			note_place(walk, &die, last);
			walk_children(walk, &die, &(struct dwarf_place){ .scope = die }, depth + 1);
			break;
		case DW_TAG_base_type:
		case DW_TAG_formal_parameter:
		case DW_TAG_imported_unit:
			walk->has_types = true;
			break;
		default:
			break;
		}
	}
}

static const struct walked_unit *walk_unit_of(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
	struct walk walk = { &scopes->places };
	struct walked_unit *unit;
	Dwarf_Die top;
	bool is_new;

	unit = table_insert(&scopes->units, &die->cu, &is_new);
	if (is_new && dwarf_diecu(die, &top, NULL, NULL)) {
		walk_children(&walk, &top, &(struct dwarf_place){ 0 }, 0);
		unit->has_types = walk.has_types;
	}
	return unit;
}

struct dwarf_place dwarf_scopes_find(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
	const struct dwarf_place *place;

	walk_unit_of(scopes, die);
	place = table_find(&scopes->places, &die->addr);
	return place ? *place : (struct dwarf_place){ 0 };
}

bool dwarf_scopes_has_types(struct dwarf_scopes *scopes, Dwarf_Die *die)
{
	return walk_unit_of(scopes, die)->has_types;
}
