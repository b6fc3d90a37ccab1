#include "worker/dwarf_scopes.h"

#include "base/prefix.h"
#include "base/vec.h"

#define MAX_NESTING 64

struct walked_unit {
	const Dwarf_CU *unit;
	bool has_types;
};

struct unnamed_class {
	const void *entry, *scope;
	bool is_closure;
	u64 line, column;
};

struct walk {
	struct table *places;
	VEC(struct unnamed_class) unnamed;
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

bool is_closure(Dwarf_Die *type)
{
	Dwarf_Die member;

	if (!is_class(type) || *name_of(type))
		return false;
	for_each_child(member, type)
		if (starts_with(name_of(&member), "operator()") ||
		    strstr(name_of(&member), "<lambda"))
			return true;
	return false;
}

/* The entry that says where in the source @class is. */
static Dwarf_Die locator_of(Dwarf_Die *class)
{
	Dwarf_Die member;

	if (dwarf_hasattr(class, DW_AT_decl_line))
		return *class;
	for_each_child(member, class)
		if (starts_with(name_of(&member), "operator()"))
			return member;
	return *class;
}

static void note_place(struct walk *walk, Dwarf_Die *die, Dwarf_Die *scope)
{
	bool is_numbered = is_class(die) && !dwarf_hasattr(die, DW_AT_name) &&
			   !dwarf_hasattr(die, DW_AT_signature);
	struct dwarf_place *place;
	Dwarf_Die locator;

	if (!scope->addr && !is_numbered)
		return;
	place = table_insert(walk->places, &die->addr, NULL);
	place->scope = *scope;
	if (!is_numbered)
		return;
	locator = locator_of(die);
	vec_push(&walk->unnamed,
		 { die->addr, scope->addr, is_closure(die), number_of(&locator, DW_AT_decl_line, 0),
		   number_of(&locator, DW_AT_decl_column, 0) });
}

/* Each scope has one series of numbers for its lambdas, and one for its other classes. */
static int compare_series(const struct unnamed_class *a, const struct unnamed_class *b)
{
	return COMPARE((uintptr_t)a->scope, (uintptr_t)b->scope)
		       ?: COMPARE(a->is_closure, b->is_closure);
}

static int compare_unnamed(const void *left, const void *right)
{
	const struct unnamed_class *a = left, *b = right;
	int order = COMPARE(a->line, b->line) ?: COMPARE(a->column, b->column);

	return compare_series(a, b) ?: order ?: COMPARE(a->entry, b->entry);
}

/* The compiler counts in the order of the source, but writes what is in nested blocks last. */
static void number_unnamed(struct walk *walk)
{
	u32 number = 0;

	vec_sort(&walk->unnamed, compare_unnamed);
	vec_for_each(class, &walk->unnamed) {
		struct dwarf_place *place = table_find(walk->places, &class->entry);

		if (number && compare_series(class - 1, class))
			number = 0;
		place->number = ++number;
	}
}

/* @scope is what @parent is or lies in. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, Dwarf_Die *scope, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_NESTING)
		return;
	for_each_child(die, parent) {
		switch (dwarf_tag(&die)) {
		case DW_TAG_lexical_block:
			walk_children(walk, &die, scope, depth + 1);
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
			note_place(walk, &die, scope);
			walk_children(walk, &die, &die, depth + 1);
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
		walk_children(&walk, &top, &(Dwarf_Die){ 0 }, 0);
		number_unnamed(&walk);
		vec_deinit(&walk.unnamed);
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
