/*
 * The attributes of an entry. libdw's own functions look for the target of a DW_FORM_ref_sup in
 * the wrong file, so every reference is followed here.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/compiler.h"

/* @target may be @die. */
bool follow_reference(Dwarf_Die *die, unsigned int name, Dwarf_Die *target);
/* Replaces an instance with its origin, or a definition with its declaration. */
bool step_to_origin(Dwarf_Die *die);

/* These two also look in those. */
Dwarf_Attribute *inherited_attribute(Dwarf_Die *die, unsigned int name, Dwarf_Attribute *result);
const char *string_of(Dwarf_Die *die, unsigned int name);

/* An offset or an index is given as it stands, whatever it refers to. */
u64 number_of(Dwarf_Die *die, unsigned int name, u64 fallback);
/* 0 if there is no such attribute. */
unsigned int form_of(Dwarf_Die *die, unsigned int name);

static inline const char *name_of(Dwarf_Die *die)
{
	return string_of(die, DW_AT_name) ?: "";
}

/* Real origins form a chain of two or three. */
#define MAX_ORIGINS 16

#define for_each_child(child, parent)                                            \
	for (bool child##_valid = !dwarf_child(parent, &(child)); child##_valid; \
	     child##_valid = !dwarf_siblingof(&(child), &(child)))
