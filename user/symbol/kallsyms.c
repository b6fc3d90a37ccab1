#include "symbol/kallsyms.h"

#include <errno.h>
#include <fcntl.h>

#include "base/hash.h"
#include "base/io.h"
#include "tables/names.h"

#define KALLSYMS "/proc/kallsyms"

struct builder {
	VEC(struct kernel_symbol) symbols;
	VEC(char) text;
	u64 core[2];   /* its start and end */
	u32 component; /* of the line before */
};

void kallsyms_deinit(struct kallsyms *list)
{
	vec_deinit(&list->flat);
}

static bool starts_with(struct cursor text, const char *prefix)
{
	return cursor_accept(&text, prefix);
}

static u32 keep(struct builder *builder, struct cursor text)
{
	u32 offset = builder->text.len;

	vec_append(&builder->text, text.at, cursor_left(&text));
	vec_push(&builder->text, '\0');
	return offset;
}

/* ADDRESS TYPE NAME, and after a tab, [MODULE] */
static void add_line(struct builder *builder, struct cursor line)
{
	u64 start = cursor_number(&line, 16);
	const char *type = cursor_take(&line, strlen(" T "));
	struct cursor name = cursor_until(&line, '\t');

	if (!type || !start)
		return;
	if (!text_equals(line, builder->text.items + builder->component))
		builder->component = keep(builder, line);
	if (text_equals(name, "_stext"))
		builder->core[0] = start;
	else if (text_equals(name, "_etext"))
		builder->core[1] = start;
	/* The padding before each function has a symbol too, and never runs. */
	else if (type[1] && strchr("tTwW", type[1]) && !starts_with(name, "__pfx_"))
		vec_push(&builder->symbols, { start, keep(builder, name), builder->component });
}

static void sort(struct builder *builder)
{
	struct kernel_symbol *symbols = builder->symbols.items;
	size_t sorted = 1, kept = 0;

	/* The kernel's own come first, and in order. */
	while (sorted < builder->symbols.len && symbols[sorted].start >= symbols[sorted - 1].start)
		sorted++;
	for (size_t i = sorted; i < builder->symbols.len; i++)
		sorted = count_at_or_below(symbols, sorted, sizeof(*symbols), symbols[i].start);
	if (sorted < builder->symbols.len)
		qsort(symbols + sorted, builder->symbols.len - sorted, sizeof(*symbols),
		      compare_leading_u64);

	vec_for_each(symbol, &builder->symbols) {
		struct kernel_symbol *last = kept ? &symbols[kept - 1] : NULL;

		if (!last || last->start != symbol->start)
			symbols[kept++] = *symbol;
		else if (is_better_alias(builder->text.items + symbol->name,
					 builder->text.items + last->name))
			*last = *symbol;
	}
	builder->symbols.len = kept;
}

void kallsyms_point_into_flat(struct kallsyms *list)
{
	struct cursor flat = cursor_over_bytes(&list->flat);

	list->core_start = cursor_u64(&flat);
	list->core_end = cursor_u64(&flat);
	flat_take(&flat, &list->symbols);
	flat_take(&flat, &list->text);
}

void kallsyms_parse(struct kallsyms *list, FILE *text)
{
	struct builder builder = { 0 };
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	ssize_t length;

	vec_push(&builder.text, '\0');
	while (text && (length = getline(&line, &capacity, text)) > 0)
		add_line(&builder, cursor_over(line, (size_t)length - 1));
	/* Half a list would give wrong names, and be cached. */
	if (text && !feof(text) && errno == ENOMEM)
		out_of_memory();
	sort(&builder);

	list->flat.len = 0;
	vec_append(&list->flat, builder.core, sizeof(builder.core));
	flat_put_vec(&list->flat, &builder.symbols);
	vec_deinit(&builder.symbols);
	flat_put_vec(&list->flat, &builder.text);
	vec_deinit(&builder.text);
	kallsyms_point_into_flat(list);
}

/* Of each module's name and address, but not of its reference count, which changes by itself. */
static u64 hash_modules(void)
{
	AUTO_BYTES byte_vec text = { 0 };
	struct cursor lines;
	u64 hash = 0;

	read_file_at(AT_FDCWD, "/proc/modules", &text, 16 * MIB);
	for (lines = cursor_over_bytes(&text); cursor_left(&lines);) {
		struct cursor line = cursor_until(&lines, '\n');

		for (int column = 0; column < 6; column++) {
			struct cursor field = cursor_until(&line, ' ');

			if (column == 0 || column == 5)
				hash = XXH3_64bits_withSeed(field.at, cursor_left(&field), hash);
		}
	}
	return hash;
}

bool kallsyms_modules_changed(const struct kallsyms *list)
{
	return hash_modules() != list->modules_hash;
}

/* False if one boot cannot be told from another. */
static bool make_key(struct kallsyms *list, struct cache_key *key)
{
	list->modules_hash = hash_modules();
	return cache_key_of_boot(key, list->modules_hash);
}

void kallsyms_read(struct kallsyms *list, struct cache *cache)
{
	FILE *file = fopen(KALLSYMS, "re");
	struct cache_key key = { 0 };
	u64 modules_before = list->modules_hash;
	bool has_key = make_key(list, &key);
	bool is_cached = list->symbols.len && list->modules_hash == modules_before;
	char buffer[64 * KIB];

	if (file)
		setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	kallsyms_parse(list, file);
	if (file)
		fclose(file);
	list->is_fresh = true;
	if (has_key && !is_cached && list->symbols.len)
		cache_store(cache, &key, CACHE_KERNEL, KALLSYMS, &list->flat);
}

bool kallsyms_shows_addresses(void)
{
	FILE *file = fopen(KALLSYMS, "re");
	char line[1024], *type = NULL;
	u64 address = 0;

	/* Per-CPU variables may come first, at address 0. */
	while (file && !(type && strchr("tT", type[1])) && fgets(line, sizeof(line), file))
		address = strtoull(line, &type, 16);
	if (file)
		fclose(file);
	return address;
}

void kallsyms_load(struct kallsyms *list, struct cache *cache)
{
	struct cache_key key = { 0 };

	list->is_fresh = false;
	/* What the kernel hides from this run, the cache must not reveal. */
	if (make_key(list, &key) && kallsyms_shows_addresses() &&
	    cache_load(cache, &key, CACHE_KERNEL, &list->flat))
		kallsyms_point_into_flat(list);
	else
		kallsyms_read(list, cache);
}
