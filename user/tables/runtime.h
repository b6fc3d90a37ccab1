/* The description of an interpreter as a flat table: one item, or none for any other file. */
#pragma once

#include "script/description.h"
#include "tables/flat.h"

/* All zeroes if there is none. */
struct runtime_description runtime_of(const byte_vec *flat);
