#include "doctor/coverage.h"

#include "base/io.h"
#include "symbol/file_symbols.h"
#include "tables/runtime.h"
#include "tables/unwind_rows.h"

/* Less than this between two functions is padding, or the C runtime's stubs that every file has. */
#define SMALLEST_GAP 256
/* That has no name in any file. */
#define PLT_HEADER_SIZE 16
/* Far more than a linker makes. It bounds the time that a hostile file can take. */
#define MAX_SECTIONS 64

typedef FLAT_ARRAY(struct segment) code_sections;

enum numbering {
	BY_OFFSET,
	BY_ADDRESS
};

static u64 code_between(const code_sections *code, enum numbering numbering, u64 start, u64 end)
{
	u64 bytes = 0;

	for (size_t i = 0; i < MIN(code->len, MAX_SECTIONS); i++) {
		const struct segment *section = &code->items[i];
		u64 first = numbering == BY_OFFSET ? section->offset : section->address;
		u64 from = MAX(start, first), to = MIN(end, first + section->size);

		bytes += from < to ? to - from : 0;
	}
	return bytes;
}

static u64 gap_between(const code_sections *code, enum numbering numbering, u64 start, u64 end)
{
	u64 bytes = code_between(code, numbering, start, end);

	return bytes < SMALLEST_GAP ? 0 : bytes;
}

static u32 percent_without(const code_sections *code, u64 missing)
{
	u64 all = code_between(code, BY_OFFSET, 0, UINT64_MAX);

	return missing < all ? (u32)(100.5 - 100.0 * (double)missing / (double)all) : 0;
}

static u32 percent_unwound(const code_sections *code, const byte_vec *flat)
{
	unwind_rows rows = unwind_rows_of(flat);
	u64 missing = 0;
	bool has_rule = false;

	for (size_t i = 0; i < rows.len; i++) {
		u64 end = i + 1 < rows.len ? rows.items[i + 1].offset : UINT64_MAX;

		if (rule_is_none(rows.items[i].rule))
			missing += gap_between(code, BY_OFFSET, rows.items[i].offset, end);
		else
			has_rule = true;
	}
	return has_rule ? percent_without(code, missing) : 0;
}

static u32 percent_named(const code_sections *code, struct symbol_index *index)
{
	u64 missing = 0, done = 0;

	for (size_t number = 0; number < index->pages.len; number++) {
		struct symbol_page page = symbol_index_page(index, number);

		for (size_t i = 0; i < page.symbols.len; i++) {
			const struct symbol *symbol = &page.symbols.items[i];

			missing += gap_between(code, BY_ADDRESS, done, symbol->start);
			if (symbol->size > PLT_HEADER_SIZE &&
			    !*flat_string(&page.strings, symbol->linkage_name))
				missing += symbol->size;
			done = symbol->start + symbol->size;
		}
	}
	missing += gap_between(code, BY_ADDRESS, done, UINT64_MAX);
	return index->pages.len ? percent_without(code, missing) : 0;
}

struct error *measure_coverage(struct coverage *coverage, struct fetcher *fetcher,
			       const struct debug_search *search, struct binary *binary)
{
	CLEANUP(source_deinit) struct source source = { 0 };
	AUTO_BYTES byte_vec sections = { 0 }, table = { 0 }, runtime = { 0 };
	struct file_symbols symbols;
	struct cursor reply;
	code_sections code;

	TRY(source_init(&source, binary, fetcher->cache));
	TRY(fetcher_parse(fetcher, &source, REQUEST_CODE_SECTIONS, NULL, &sections));
	TRY(fetcher_get(fetcher, &source, CACHE_THOROUGH, &table));
	TRY(fetcher_get(fetcher, &source, CACHE_RUNTIME, &runtime));
	reply = cursor_over_bytes(&sections);
	flat_take(&reply, &code);

	file_symbols_init(&symbols, fetcher, search, binary);
	file_symbols_check(&symbols);
	*coverage = (struct coverage){
		.unwound = percent_unwound(&code, &table),
		.named = percent_named(&code, &symbols.index),
		.has_lines = symbols.index.unit_ranges.len,
		.runtime = runtime_of(&runtime),
		.debug_file = symbols.debug_path ? must_strdup(symbols.debug_path) : NULL,
	};
	file_symbols_deinit(&symbols);
	return NULL;
}
