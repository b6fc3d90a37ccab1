#include "tables.h"

#include "../unit/made_elf.h"
#include "model/language.h"
#include "symbol/function_search.h"
#include "symbol/kernel_symbols.h"
#include "tables/runtime.h"
#include "tables/unwind_rows.h"
#include "unwind/replay.h"
#include "worker/full_rule.h"
#include "worker/inflated.h"
#include "worker/runtime.h"
#include "worker/symbols.h"
#include "worker/unwind_table.h"

/* Of each kind in a table. More would slow the fuzzer down, and reach no more code. */
#define MOST_ITEMS 32
#define CODE_SIZE  0x8000
#define STACK	   0x10000

void tables_deinit(struct tables *tables)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables->answers); i++)
		vec_deinit(&tables->answers[i]);
}

static bool open_set(struct elf_set *set, struct cursor elf_file)
{
	AUTO_CLOSE int fd = file_in_memory(elf_file.at, cursor_left(&elf_file));

	return succeeded(elf_set_init(set, (int[REQUEST_FILES]){ fd, -1, -1 }));
}

static unwind_rows rows_of(const struct tables *tables)
{
	return unwind_rows_of(&tables->answers[REQUEST_UNWIND_TABLE]);
}

void make_unwind_tables(struct tables *tables, struct cursor elf_file)
{
	byte_vec *full_rule = &tables->answers[REQUEST_FULL_RULE];
	struct elf_set set;
	unwind_rows rows;

	if (!open_set(&set, elf_file))
		return;
	(cursor_left(&elf_file) % 2 ? build_unwind_table : build_thorough_table)(
		&set, &(struct outlet){ &tables->answers[REQUEST_UNWIND_TABLE] });
	rows = rows_of(tables);
	/* The kernel's search depends on this. */
	assert(rows.len && !rows.items[0].offset);
	for (size_t i = 1; i < rows.len; i++)
		assert(rows.items[i - 1].offset < rows.items[i].offset);
	for (size_t i = 0; i < rows.len && !full_rule->len; i++)
		if (rows.items[i].rule.kind == RULE_FULL)
			build_full_rule(&set, rows.items[i].offset, full_rule);
	elf_set_deinit(&set);
}

void copy_as_debug_file(struct cursor elf_file)
{
	AUTO_CLOSE int fd = file_in_memory(elf_file.at, cursor_left(&elf_file));
	AUTO_BYTES byte_vec copy = { 0 };
	struct elf_set set;

	if (!succeeded(elf_set_init(&set, (int[REQUEST_FILES]){ fd, fd, -1 })))
		return;
	succeeded(build_inflated_copy(&set, &(struct outlet){ &copy }));
	elf_set_deinit(&set);
}

void describe_file(struct cursor elf_file)
{
	struct runtime_description runtime;
	AUTO_BYTES byte_vec flat = { 0 };
	struct elf_set set;

	if (!open_set(&set, elf_file))
		return;
	describe_runtime(&set, &flat);
	runtime = runtime_of(&flat);
	assert(!runtime.language || runtime.loop.parts[0].size);
	free(runtime.refusal ? runtime_refusal(&runtime) : runtime_title(&runtime));
	elf_set_deinit(&set);
}

static void check_pages(struct symbol_index *index)
{
	u64 done = 0;

	assert(stored_flat_size(&index->stored));
	for (size_t number = 0; number < index->pages.len; number++) {
		struct symbol_page page = symbol_index_page(index, number);

		assert(page.strings.len && done <= index->pages.items[number].start);
		done = index->pages.items[number].start;
		for (size_t i = 0; i < page.symbols.len; i++) {
			assert(done <= page.symbols.items[i].start);
			done = page.symbols.items[i].start + page.symbols.items[i].size;
		}
	}
}

void make_symbol_tables(struct tables *tables, struct cursor elf_file)
{
	byte_vec *flat = &tables->answers[REQUEST_SYMBOLS];
	struct symbol_index index;
	u64_vec units = { 0 };
	struct elf_set set;

	if (!open_set(&set, elf_file))
		return;
	build_symbol_index(&set, &(struct outlet){ flat });
	symbol_index_init(&index, (struct stored_flat){ exact_copy(cursor_over_bytes(flat)) });
	check_pages(&index);
	for (size_t i = 0; i < MIN(index.unit_ranges.len, MOST_ITEMS); i++)
		if (!units.len || vec_last(&units) != index.unit_ranges.items[i].unit)
			vec_push(&units, index.unit_ranges.items[i].unit);
	build_units(&set, &units, -1, &tables->answers[REQUEST_UNITS]);
	/* A sample with split DWARF is its own .dwo or .dwp file. */
	if (index.split_units.len) {
		AUTO_CLOSE int fd = file_in_memory(elf_file.at, cursor_left(&elf_file));

		build_units(&set, &units, fd, &tables->answers[REQUEST_UNITS]);
	}
	vec_deinit(&units);
	symbol_index_deinit(&index);
	elf_set_deinit(&set);
}

struct given_rules {
	struct rule_source source;
	const struct tables *tables;
};

static bool find_rule(struct rule_source *source, struct file_offset code, struct unwind_rule *rule)
{
	unwind_rows rows = rows_of(container_of(source, struct given_rules, source)->tables);

	*rule = unwind_rows_find(rows, code.offset);
	return true;
}

static const byte_vec *find_full_rule(struct rule_source *source, struct file_offset code)
{
	(void)code;
	return &container_of(source, struct given_rules, source)
			->tables->answers[REQUEST_FULL_RULE];
}

static bool find_call_site(struct rule_source *source, struct file_offset after,
			   struct call_site *site)
{
	(void)source;
	site->is_call = after.offset % 16;
	return true;
}

void put_scene(byte_vec *seed)
{
	struct handover handover = { .stop.interrupted = true };

	for (int number = 0; number < REGISTER_COUNT; number++)
		register_set(&handover.start, number,
			     number == REGISTER_SP ? STACK : STACK + 8 * number);
	handover.stop.regs = handover.start;
	vec_append(seed, &handover, sizeof(handover));
	/* Frame pointers, and return addresses all over the code of the samples. */
	for (u64 at = 0; at < SCENE_SIZE - sizeof(handover); at += sizeof(u64))
		vec_append(seed, &(u64){ at % 16 ? 0x400 + at : STACK + at + 32 }, sizeof(u64));
}

void read_unwind_tables(const struct tables *tables, struct cursor scene)
{
	struct given_rules rules = { { find_rule, find_full_rule, find_call_site }, tables };
	unwind_rows rows = rows_of(tables);
	struct binary binary = { .kind = BINARY_ELF };
	struct handover handover;

	cursor_copy(&scene, &handover, sizeof(handover));
	handover.stop.max_depth = 8;
	for (size_t i = 0; i < MIN(rows.len, 2 * MOST_ITEMS); i++) {
		CLEANUP(replay_deinit) struct replay replay;
		bool finished;

		register_set(&handover.start, REGISTER_IP, rows.items[i].offset);
		register_set(&handover.stop.regs, REGISTER_IP, rows.items[i].offset);
		replay_init(&replay, &handover, NULL, 0);
		stack_copy_add(&replay.stack, STACK, scene.at, cursor_left(&scene));
		vec_push(&replay.ranges, { 0, CODE_SIZE, make_frame(FRAME_FILE, 1, 0), &binary });
		finished = replay_run(&replay, &rules.source);
		assert(finished && replay.frames.len <= handover.stop.max_depth);
	}
}

struct given_answers {
	struct fetcher fetcher;
	const struct tables *tables;
};

__typeof__(worker_ask) __wrap_worker_ask;

struct error *__wrap_worker_ask(struct worker *worker, const struct request *request,
				byte_vec *reply)
{
	const struct tables *tables =
		container_of(worker, struct given_answers, fetcher.worker)->tables;

	vec_deinit(reply);
	*reply = exact_copy(cursor_over_bytes(&tables->answers[request->type]));
	return NULL;
}

static void add_offset(u64_vec *offsets, const struct symbol_index *index, u64 address)
{
	address_to_offset(index->segments.items, index->segments.len, address, &address);
	vec_push(offsets, address);
}

static void choose_offsets(struct file_symbols *symbols, u64_vec *offsets)
{
	struct symbol_index *index = &symbols->index;
	struct symbol_page page = symbol_index_page_for(index, UINT64_MAX);

	vec_push(offsets, 0);
	for (size_t i = 0; i < MIN(page.symbols.len, MOST_ITEMS); i++) {
		const struct symbol *symbol = &page.symbols.items[i];

		add_offset(offsets, index, symbol->start);
		add_offset(offsets, index, symbol->start + symbol->size);
	}
	for (size_t i = 0; i < MIN(index->unit_ranges.len, MOST_ITEMS); i++)
		add_offset(offsets, index, index->unit_ranges.items[i].start);
	file_symbols_load_units(symbols, offsets);
	for (u32 i = 0; i < MIN(symbols->units.places.len, MOST_ITEMS); i++) {
		struct unit unit = unit_store_at(&symbols->units, i);

		for (size_t row = 0; row < MIN(unit.scope_rows.len, MOST_ITEMS); row++)
			add_offset(offsets, index, unit.scope_rows.items[row].address);
	}
}

/* The tally takes one real function for each address that it asked about. */
static void check_names(struct names *names, const u64_vec *addresses)
{
	size_t functions = 0;

	vec_for_each(frame, &names->frames)
		functions += !frame->inlined;
	assert(functions == addresses->len);
	names_deinit(names);
}

void read_symbol_tables(const struct tables *tables)
{
	static const char *const wanted[] = { "outer", "inner", "shop::total" };
	struct fetcher_totals totals = { 0 };
	struct given_answers worker = { { .totals = &totals }, tables };
	struct debug_search search = { &(struct symbol_settings){ 0 } };
	struct binary binary = { .path = "/app" };
	AUTO_BYTES byte_vec blank = { 0 };
	struct file_symbols symbols;
	struct names names = { 0 };
	u64_vec offsets = { 0 };

	made_elf_put(&blank, NULL, 0);
	/* With a root that is no folder, the paths of split units lead nowhere. */
	binary.root_fd = binary.fd = file_in_memory(blank.items, blank.len);
	file_symbols_init(&symbols, &worker.fetcher, &search, &binary);
	assert(totals.files_parsed);
	choose_offsets(&symbols, &offsets);
	file_symbols_name(&symbols, &offsets, &names);
	check_names(&names, &offsets);
	file_symbols_check(&symbols);
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		succeeded(find_function(&symbols, wanted[i], &offsets));
	file_symbols_deinit(&symbols);
	vec_deinit(&offsets);
	close(binary.fd);
}

void read_kallsyms(const struct kallsyms *list)
{
	struct kernel_symbols kernel = { .listed = *list };
	struct names names = { 0 };
	u64_vec addresses = { 0 };

	if (!list->flat.len) /* it would load the machine's */
		return;
	vec_push(&addresses, list->core_end);
	for (size_t i = 0; i < MIN(list->symbols.len, MOST_ITEMS); i++) {
		vec_push(&addresses, list->symbols.items[i].start - 1);
		vec_push(&addresses, list->symbols.items[i].start);
	}
	kernel_symbols_name(&kernel, &addresses, &names);
	check_names(&names, &addresses);
	vec_deinit(&addresses);
}
