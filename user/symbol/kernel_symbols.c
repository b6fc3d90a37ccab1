#include "symbol/kernel_symbols.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/log.h"

#define MAX_ANNOUNCED 4096
/* kallsyms has no sizes. Outside the kernel's own text, this is as far as a name is believed. */
#define LARGEST_FUNCTION (64 * KIB)

void kernel_symbols_deinit(struct kernel_symbols *kernel)
{
	vec_deinit(&kernel->symbols);
	vec_deinit(&kernel->text);
	vec_deinit(&kernel->announced);
}

void kernel_symbols_announce(struct kernel_symbols *kernel, const struct kernel_code *code)
{
	if (kernel->announced.len == MAX_ANNOUNCED) {
		kernel->announced.len /= 2;
		memcpy(kernel->announced.items, kernel->announced.items + kernel->announced.len,
		       kernel->announced.len * sizeof(*code));
	}
	vec_push(&kernel->announced, *code);
}

static u32 keep(struct kernel_symbols *kernel, struct cursor text)
{
	u32 offset;

	if (!kernel->text.len)
		vec_push(&kernel->text, '\0');
	if (!cursor_left(&text))
		return 0;
	offset = kernel->text.len;
	vec_append(&kernel->text, text.at, cursor_left(&text));
	vec_push(&kernel->text, '\0');
	return offset;
}

static bool starts_with(struct cursor text, const char *prefix)
{
	return cursor_accept(&text, prefix);
}

static bool equals(struct cursor text, const char *other)
{
	return cursor_accept(&text, other) && !cursor_left(&text);
}

/* ADDRESS TYPE NAME, and after a tab, [MODULE] */
void kernel_symbols_add_line(struct kernel_symbols *kernel, struct cursor line)
{
	u64 start = cursor_number(&line, 16);
	const char *type = cursor_take(&line, strlen(" T "));
	struct cursor name = cursor_until(&line, '\t');

	if (!type || !start)
		return;
	if (equals(name, "_stext"))
		kernel->core_start = start;
	else if (equals(name, "_etext"))
		kernel->core_end = start;
	/* The padding before each function has a symbol too, and never runs. */
	else if (type[1] && strchr("tTwW", type[1]) && !starts_with(name, "__pfx_"))
		vec_push(&kernel->symbols, { start, keep(kernel, name), keep(kernel, line) });
}

void kernel_symbols_sort(struct kernel_symbols *kernel)
{
	struct kernel_symbol *symbols = kernel->symbols.items;
	size_t kept = 0;

	/* A kernel without modules lists them in order already. */
	for (size_t i = 1; i < kernel->symbols.len; i++) {
		if (symbols[i].start < symbols[i - 1].start) {
			vec_sort(&kernel->symbols, compare_leading_u64);
			break;
		}
	}
	vec_for_each(symbol, &kernel->symbols) {
		struct kernel_symbol *last = kept ? &symbols[kept - 1] : NULL;

		if (!last || last->start != symbol->start)
			symbols[kept++] = *symbol;
		else if (is_better_alias(kernel->text.items + symbol->name,
					 kernel->text.items + last->name))
			*last = *symbol;
	}
	kernel->symbols.len = kept;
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

static void read_kallsyms(struct kernel_symbols *kernel)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	AUTO_FREE char *line = NULL;
	char buffer[64 * KIB];
	size_t capacity = 0;
	ssize_t length;

	kernel->was_read = true;
	kernel->modules_hash = hash_modules();
	kernel->symbols.len = kernel->text.len = 0;
	if (file) {
		setvbuf(file, buffer, _IOFBF, sizeof(buffer));
		while ((length = getline(&line, &capacity, file)) > 0)
			kernel_symbols_add_line(kernel, cursor_over(line, (size_t)length - 1));
		fclose(file);
	}
	kernel_symbols_sort(kernel);
	kernel->hidden = !kernel->symbols.len;
	if (kernel->hidden)
		log_warning(
			"kernel frames have no names, because /proc/kallsyms hides its addresses; "
			"that takes CAP_SYSLOG, and kernel.kptr_restrict below 2");
}

static bool in_core(const struct kernel_symbols *kernel, u64 address)
{
	return address >= kernel->core_start && address < kernel->core_end;
}

static bool name_announced(const struct kernel_symbols *kernel, u64 address, struct names *names)
{
	for (size_t i = kernel->announced.len; i-- > 0;) {
		const struct kernel_code *code = &kernel->announced.items[i];

		if (address - code->start < code->size) {
			names_add(names, (struct named_frame){ code->name, code->name,
							       .component = "[bpf]" });
			return true;
		}
	}
	return false;
}

static void name_listed(const struct kernel_symbols *kernel, u64 address, struct names *names)
{
	size_t below = count_at_or_below(kernel->symbols.items, kernel->symbols.len,
					 sizeof(struct kernel_symbol), address);
	const struct kernel_symbol *symbol = below ? &kernel->symbols.items[below - 1] : NULL;
	const char *name;

	if (!symbol ||
	    (!in_core(kernel, address) &&
	     (in_core(kernel, symbol->start) || address - symbol->start > LARGEST_FUNCTION))) {
		names_add_unknown(names);
		return;
	}
	name = kernel->text.items + symbol->name;
	names_add(names, (struct named_frame){
				 name, name, .component = kernel->text.items + symbol->component });
}

void kernel_symbols_name(struct kernel_symbols *kernel, const u64_vec *addresses,
			 struct names *names)
{
	bool modules_checked = !kernel->was_read;

	if (!kernel->was_read)
		read_kallsyms(kernel);
	vec_for_each(address, addresses) {
		if (!kernel->hidden && !in_core(kernel, *address)) {
			if (name_announced(kernel, *address, names))
				continue;
			if (!modules_checked && hash_modules() != kernel->modules_hash)
				read_kallsyms(kernel);
			modules_checked = true;
		}
		name_listed(kernel, *address, names);
	}
}
