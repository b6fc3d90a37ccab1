#include "tables/symbol_index.h"

#include "base/hash.h"

static struct cursor read_head(struct symbol_index *index)
{
	u64 end = stored_flat_size(&index->stored) - sizeof(u64);
	struct cursor last = stored_flat_read(&index->stored, end, sizeof(u64), &index->head);
	u64 start = cursor_u64(&last);

	/* The arrays are used where they lie. */
	if (start % sizeof(u64))
		cursor_fail(&last);
	return last.failed ? last
			   : stored_flat_read(&index->stored, start, end - start, &index->head);
}

void symbol_index_init(struct symbol_index *index, struct stored_flat stored)
{
	struct cursor tables;

	*index = (struct symbol_index){ .stored = stored };
	tables = read_head(index);
	flat_take(&tables, &index->segments);
	flat_take(&tables, &index->pages);
	flat_take(&tables, &index->unit_ranges);
	flat_take(&tables, &index->split_units);
	flat_take(&tables, &index->split_names);
	flat_take(&tables, &index->fault);
	if (tables.failed)
		symbol_index_deinit(index);
}

void symbol_index_deinit(struct symbol_index *index)
{
	stored_flat_deinit(&index->stored);
	vec_deinit(&index->head);
	vec_deinit(&index->page);
	*index = (struct symbol_index){ 0 };
}

size_t symbol_index_memory(const struct symbol_index *index)
{
	return index->stored.bytes.cap + index->head.cap + index->page.cap;
}

static struct symbol_page read_page(struct symbol_index *index, const struct page_place *place)
{
	struct cursor tables =
		stored_flat_read(&index->stored, place->offset, place->size, &index->page);
	struct symbol_page page;

	if (place->offset % sizeof(u64) ||
	    (index->stored.size_in_file &&
	     XXH3_64bits(tables.at, cursor_left(&tables)) != place->checksum))
		cursor_fail(&tables);
	flat_take(&tables, &page.symbols);
	flat_take(&tables, &page.aliases);
	flat_take(&tables, &page.strings);
	index->has_lost_page |= tables.failed;
	return tables.failed ? (struct symbol_page){ 0 } : page;
}

struct symbol_page symbol_index_page(struct symbol_index *index, size_t number)
{
	const struct page_place *place = &index->pages.items[number];

	if (place != index->last_place)
		index->last_page = read_page(index, place);
	index->last_place = place;
	return index->last_page;
}

struct symbol_page symbol_index_page_for(struct symbol_index *index, u64 address)
{
	const struct page_place *place = flat_find(&index->pages, address);

	return place ? symbol_index_page(index, place - index->pages.items)
		     : (struct symbol_page){ 0 };
}

const struct symbol *symbol_page_find(const struct symbol_page *page, u64 address)
{
	const struct symbol *symbol = flat_find(&page->symbols, address);

	return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

const struct unit_range *symbol_index_find_unit(const struct symbol_index *index, u64 address)
{
	const struct unit_range *range = flat_find(&index->unit_ranges, address);

	return range && address < range->end ? range : NULL;
}

const struct split_unit *symbol_index_find_split(const struct symbol_index *index, u64 unit)
{
	const struct split_unit *split = flat_find(&index->split_units, unit);

	return split && split->unit == unit ? split : NULL;
}

/* Empty if there is none. */
static struct symbol symbol_at(struct symbol_index *index, u64 address)
{
	struct symbol_page page = symbol_index_page_for(index, address);
	const struct symbol *symbol = symbol_page_find(&page, address);

	return symbol ? *symbol : (struct symbol){ 0 };
}

static bool agrees_on_function(struct symbol_index *index, u64 start, u64 end)
{
	struct symbol symbol = symbol_at(index, start);

	if (!symbol.size || symbol.start != start || symbol.size == end - start)
		return true;
	/* A label within the function cuts its symbol short. */
	return symbol.size < end - start && symbol_at(index, start + symbol.size).size;
}

bool symbol_index_agrees_with(struct symbol_index *index, const struct unit *unit)
{
	u32 function = 0;
	u64 start = 0;

	for (size_t i = 0; i < unit->scope_rows.len; i++) {
		const struct scope_row *row = &unit->scope_rows.items[i];
		u32 next = unit_function_of(unit, row);

		if (next == function)
			continue;
		if (function && !agrees_on_function(index, start, row->address))
			return false;
		function = next;
		start = row->address;
	}
	return true;
}

/* A compiler's copies and parts of a function have suffixes, like .isra.0 and .cold. */
static bool is_name_of(struct named_frame symbol, struct named_frame function)
{
	size_t length = strlen(function.linkage_name);

	return !strcmp(symbol.name, function.name) ||
	       (!strncmp(symbol.linkage_name, function.linkage_name, length) &&
		strchr(".", symbol.linkage_name[length]));
}

static struct named_frame names_at(const struct symbol_page *page, u32 name, u32 linkage_name)
{
	return (struct named_frame){ flat_string(&page->strings, name),
				     flat_string(&page->strings, linkage_name) };
}

struct named_frame symbol_page_choose_name(const struct symbol_page *page,
					   const struct symbol *symbol,
					   struct named_frame described)
{
	struct named_frame best = names_at(page, symbol->name, symbol->linkage_name), chosen = best;
	u64 start = symbol->start - symbol->into_function;
	size_t i = count_at_or_below(page->aliases.items, page->aliases.len,
				     vec_item_size(&page->aliases), start - 1);

	if (!*described.linkage_name || is_name_of(best, described))
		return best;
	for (; i < page->aliases.len && page->aliases.items[i].start == start; i++) {
		const struct symbol_alias *alias = &page->aliases.items[i];
		struct named_frame other = names_at(page, alias->name, alias->linkage_name);

		if (!alias->may_be_folded)
			continue;
		if (is_name_of(other, described))
			return other;
		/* Perhaps none will fit: gcc gives static C++ no linkage name. */
		if (strcmp(other.name, best.name) != 0)
			chosen = described;
	}
	return chosen;
}
