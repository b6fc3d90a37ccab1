#include "worker/dwarf_package.h"

#include <dwarf.h>

struct package_index {
	u32 version, column_count, unit_count, slot_count;
	struct cursor ids, rows; /* for each slot */
	struct cursor columns;
	struct cursor offsets, sizes; /* for each row and column */
};

static struct cursor take_array(struct cursor *bytes, u64 count, size_t item_size)
{
	return cursor_over(cursor_array(bytes, count, item_size), count * item_size);
}

static bool read_index(struct package_index *index, struct cursor bytes)
{
	u64 cells;

	index->version = cursor_u32(&bytes);
	index->column_count = cursor_u32(&bytes);
	index->unit_count = cursor_u32(&bytes);
	index->slot_count = cursor_u32(&bytes);
	cells = (u64)index->unit_count * index->column_count;
	index->ids = take_array(&bytes, index->slot_count, sizeof(u64));
	index->rows = take_array(&bytes, index->slot_count, sizeof(u32));
	index->columns = take_array(&bytes, index->column_count, sizeof(u32));
	index->offsets = take_array(&bytes, cells, sizeof(u32));
	index->sizes = take_array(&bytes, cells, sizeof(u32));
	return !bytes.failed && (index->version == 2 || index->version == 5);
}

static u64 item_at(struct cursor array, u64 number, size_t item_size)
{
	array = cursor_from(array, number * item_size);
	return cursor_uint(&array, item_size);
}

/* Rows count from 1. */
static u32 find_row(const struct package_index *index, u64 id)
{
	u32 mask = index->slot_count - 1, slot = id & mask, step = ((id >> 32) & mask) | 1;

	for (u32 tried = 0; tried < index->slot_count; tried++, slot = (slot + step) & mask) {
		u32 row = item_at(index->rows, slot, sizeof(u32));

		if (!row || item_at(index->ids, slot, sizeof(u64)) == id)
			return row;
	}
	return 0;
}

static enum split_section section_of(const struct package_index *index, u32 column)
{
	switch (item_at(index->columns, column, sizeof(u32))) {
	case DW_SECT_INFO:
		return SPLIT_INFO;
	case DW_SECT_ABBREV:
		return SPLIT_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SPLIT_STR_OFFSETS;
	case DW_SECT_RNGLISTS: /* in version 2, macros */
		return index->version == 5 ? SPLIT_RNGLISTS : SPLIT_SECTIONS;
	default:
		return SPLIT_SECTIONS;
	}
}

enum package_result narrow_to_unit(struct cursor bytes, u64 id,
				   struct cursor sections[static SPLIT_SECTIONS])
{
	struct package_index index;
	u64 row;

	if (!read_index(&index, bytes))
		return PACKAGE_DAMAGED;
	row = find_row(&index, id);
	if (!row || row > index.unit_count)
		return row ? PACKAGE_DAMAGED : PACKAGE_LACKS_UNIT;
	for (u32 column = 0; column < index.column_count; column++) {
		enum split_section section = section_of(&index, column);
		u64 cell = (row - 1) * index.column_count + column;
		struct cursor rest;

		if (section == SPLIT_SECTIONS)
			continue;
		rest = cursor_from(sections[section], item_at(index.offsets, cell, sizeof(u32)));
		sections[section] = cursor_slice(&rest, item_at(index.sizes, cell, sizeof(u32)));
		if (rest.failed)
			return PACKAGE_DAMAGED;
	}
	return PACKAGE_HAS_UNIT;
}
