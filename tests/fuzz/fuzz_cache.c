/*
 * What a worker that was taken over could answer, and so put in the cache. The first byte says
 * what the rest is. Two tables that belong together each come after their size.
 */
#include <fcntl.h>

#include "tables.h"

enum content {
	ENTRY,
	UNWIND_TABLES,
	SYMBOL_TABLES,
	KERNEL_TABLES,
	CONTENTS,
};

static void read_entry(struct cursor entry)
{
	/* The version is the last word but one, and any will do. */
	struct cursor version = cursor_from(entry, cursor_left(&entry) - 2 * sizeof(u64)), flat;
	const char *path;

	if (cache_parse_entry(entry, cursor_u64(&version), &flat, &path))
		assert(flat.at == entry.at && (const u8 *)path + strlen(path) < entry.end);
}

static byte_vec take_table(struct cursor *input)
{
	u64 size = cursor_uint(input, 2);

	return exact_copy(cursor_slice(input, MIN(size, cursor_left(input))));
}

void fuzz_one(struct cursor input)
{
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };
	AUTO_TABLES struct tables tables = { 0 };

	switch (cursor_u8(&input) % CONTENTS) {
	case ENTRY:
		read_entry(input);
		break;
	case UNWIND_TABLES:
		tables.answers[REQUEST_UNWIND_TABLE] = take_table(&input);
		tables.answers[REQUEST_FULL_RULE] = take_table(&input);
		read_unwind_tables(&tables, input);
		break;
	case SYMBOL_TABLES:
		tables.answers[REQUEST_SYMBOLS] = take_table(&input);
		tables.answers[REQUEST_UNITS] = take_table(&input);
		read_symbol_tables(&tables);
		break;
	case KERNEL_TABLES:
		list.flat = exact_copy(input);
		kallsyms_point_into_flat(&list);
		read_kallsyms(&list);
		break;
	}
}

static void add_pair(struct seeds *seeds, enum content content, const byte_vec pair[2])
{
	AUTO_BYTES byte_vec seed = { 0 };

	vec_push(&seed, content);
	for (int i = 0; i < 2; i++) {
		vec_append(&seed, &(u16){ pair[i].len }, sizeof(u16));
		vec_append(&seed, pair[i].items, pair[i].len);
	}
	if (content == UNWIND_TABLES)
		put_scene(&seed);
	seeds_add(seeds, seed.items, seed.len);
}

static void add_one(struct seeds *seeds, enum content content, const byte_vec *bytes)
{
	AUTO_BYTES byte_vec seed = { 0 };

	vec_push(&seed, content);
	vec_append(&seed, bytes->items, bytes->len);
	seeds_add(seeds, seed.items, seed.len);
}

/* Has the cache store @flat among the seeds, and makes a seed of the entry in its place. */
static void add_entry(struct seeds *seeds, const byte_vec *flat)
{
	AUTO_FREE char *folder = must_asprintf("%s/cache", seeds->folder), *path = NULL;
	CLEANUP(cache_entries_deinit) cache_entries entries = { 0 };
	AUTO_BYTES byte_vec entry = { 0 };
	struct cache *cache;

	succeeded(cache_open(&cache, &(struct cache_settings){ folder }, true));
	cache_store(cache, &(struct cache_key){ 0 }, CACHE_KERNEL, "/app", flat);
	cache_list(cache, &entries);
	assert(entries.len == 1);
	path = must_asprintf("%s/%s", folder, entries.items[0].name);
	read_file_at(AT_FDCWD, path, &entry, MIB);
	add_one(seeds, ENTRY, &entry);
	cache_close(cache);
	unlink(path);
	rmdir(folder);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	char text[] = "10 T _stext\n20 T read\n30 T _etext\n40 t a\t[ext4]\n50 t b\t[ext4]\n";
	FILE *file = fmemopen(text, strlen(text), "r");
	CLEANUP(kallsyms_deinit) struct kallsyms list = { 0 };

	vec_for_each(sample, &seeds->samples) {
		AUTO_TABLES struct tables tables = { 0 };

		make_unwind_tables(&tables, cursor_over_bytes(sample));
		add_pair(seeds, UNWIND_TABLES, &tables.answers[REQUEST_UNWIND_TABLE]);
		make_symbol_tables(&tables, cursor_over_bytes(sample));
		add_pair(seeds, SYMBOL_TABLES, &tables.answers[REQUEST_SYMBOLS]);
	}
	kallsyms_parse(&list, file);
	fclose(file);
	add_one(seeds, KERNEL_TABLES, &list.flat);
	add_entry(seeds, &list.flat);
}
