#include "worker/dwarf_ranges.h"

/* One list, or one pair of attributes. A bad index counts as a failure of @bytes. */
struct reader {
	const struct split_tables *tables;
	struct cursor bytes;
	u64 base;
	code_ranges *ranges;
};

static u64 address_at(struct reader *reader, u64 index)
{
	struct cursor table = reader->tables->addresses;
	u64 address;

	cursor_array(&table, index, reader->tables->address_size);
	address = cursor_uint(&table, reader->tables->address_size);
	if (table.failed)
		cursor_fail(&reader->bytes);
	return address;
}

static u64 take_address(struct reader *reader)
{
	return cursor_uint(&reader->bytes, reader->tables->address_size);
}

static u64 take_indexed(struct reader *reader)
{
	return address_at(reader, cursor_uleb(&reader->bytes));
}

static void add_range(struct reader *reader, u64 start, u64 end)
{
	if (!reader->bytes.failed)
		vec_push(reader->ranges, { start, end });
}

/* DWARF 4, section 2.17.3. False at the end. */
static bool read_pair(struct reader *reader)
{
	u64 selects_base = reader->tables->address_size == 4 ? UINT32_MAX : UINT64_MAX;
	u64 start = take_address(reader), end = take_address(reader);

	if (start == selects_base)
		reader->base = end;
	else if (start || end)
		add_range(reader, reader->base + start, reader->base + end);
	return start || end;
}

/* DWARF 5, section 2.17.3. False at the end. A split unit has no addresses but by their index. */
static bool read_entry(struct reader *reader)
{
	u64 start;

	switch (cursor_u8(&reader->bytes)) {
	case DW_RLE_base_addressx:
		reader->base = take_indexed(reader);
		return true;
	case DW_RLE_startx_endx:
		start = take_indexed(reader);
		add_range(reader, start, take_indexed(reader));
		return true;
	case DW_RLE_startx_length:
		start = take_indexed(reader);
		add_range(reader, start, start + cursor_uleb(&reader->bytes));
		return true;
	case DW_RLE_offset_pair:
		start = reader->base + cursor_uleb(&reader->bytes);
		add_range(reader, start, reader->base + cursor_uleb(&reader->bytes));
		return true;
	case DW_RLE_end_of_list:
		return false;
	default:
		cursor_fail(&reader->bytes);
		return false;
	}
}

/* The header is followed by the offset of each list, from there. */
static struct cursor list_at(const struct split_tables *tables, u64 index)
{
	struct cursor offsets = cursor_from(tables->lists, tables->offset_size == 8 ? 20 : 12);
	struct cursor entry = offsets;
	u64 offset;

	cursor_array(&entry, index, tables->offset_size);
	offset = cursor_uint(&entry, tables->offset_size);
	return entry.failed ? entry : cursor_from(offsets, offset);
}

static void read_list(struct reader *reader, Dwarf_Die *die)
{
	const struct split_tables *tables = reader->tables;
	u64 value = number_of(die, DW_AT_ranges, UINT64_MAX);

	reader->bytes = form_of(die, DW_AT_ranges) == DW_FORM_rnglistx
				? list_at(tables, value)
				: cursor_from(tables->lists, value);
	while (tables->version < 5 ? read_pair(reader) : read_entry(reader))
		continue;
}

static bool is_address_index(unsigned int form)
{
	return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static void read_bounds(struct reader *reader, Dwarf_Die *die)
{
	u64 start = address_at(reader, number_of(die, DW_AT_low_pc, UINT64_MAX));
	u64 high = number_of(die, DW_AT_high_pc, 0);

	add_range(reader, start,
		  is_address_index(form_of(die, DW_AT_high_pc)) ? address_at(reader, high)
								: start + high);
}

static bool read_split_ranges(Dwarf_Die *die, const struct split_tables *split, code_ranges *ranges)
{
	struct reader reader = { split, cursor_over(NULL, 0), split->base, ranges };

	if (dwarf_hasattr(die, DW_AT_ranges))
		read_list(&reader, die);
	else if (dwarf_hasattr(die, DW_AT_high_pc))
		read_bounds(&reader, die);
	return !reader.bytes.failed;
}

bool read_code_ranges(Dwarf_Die *die, const struct split_tables *split, code_ranges *ranges)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t at = 0;

	ranges->len = 0;
	if (split)
		return read_split_ranges(die, split, ranges);
	while ((at = dwarf_ranges(die, at, &base, &start, &end)) > 0)
		vec_push(ranges, { start, end });
	return !at;
}
