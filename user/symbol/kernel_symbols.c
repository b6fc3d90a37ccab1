#include "symbol/kernel_symbols.h"

#include "base/log.h"

#define MAX_ANNOUNCED 4096
/* kallsyms has no sizes. Outside the kernel's own text, this is as far as a name is believed. */
#define LARGEST_FUNCTION (64 * KIB)

void kernel_symbols_deinit(struct kernel_symbols *kernel)
{
	kallsyms_deinit(&kernel->listed);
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

static bool in_core(const struct kallsyms *listed, u64 address)
{
	return address >= listed->core_start && address < listed->core_end;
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

static const struct kernel_symbol *find_listed(const struct kallsyms *listed, u64 address)
{
	const struct kernel_symbol *symbol = flat_find(&listed->symbols, address);

	if (symbol && !in_core(listed, address) &&
	    (in_core(listed, symbol->start) || address - symbol->start > LARGEST_FUNCTION))
		return NULL;
	return symbol;
}

/* Between two functions of one module, an old list is as good as a new one. */
static bool is_inside_module(const struct kallsyms *listed, u64 address)
{
	const struct kernel_symbol *symbol = find_listed(listed, address);
	const char *component = symbol ? flat_string(&listed->text, symbol->component) : "";

	return *component && strcmp(component, "[bpf]") != 0 && strncmp(component, "[__", 3) != 0 &&
	       symbol + 1 < listed->symbols.items + listed->symbols.len &&
	       symbol[1].component == symbol->component;
}

static void name_listed(const struct kallsyms *listed, u64 address, struct names *names)
{
	const struct kernel_symbol *symbol = find_listed(listed, address);
	const char *name = symbol ? flat_string(&listed->text, symbol->name) : NULL;

	if (symbol)
		names_add(names, (struct named_frame){ name, name,
						       .component = flat_string(
							       &listed->text, symbol->component) });
	else
		names_add_unknown(names);
}

void kernel_symbols_name(struct kernel_symbols *kernel, const u64_vec *addresses,
			 struct names *names)
{
	struct kallsyms *listed = &kernel->listed;
	bool modules_checked = !listed->flat.len;

	if (!listed->flat.len) {
		kallsyms_load(listed, kernel->cache);
		if (!listed->symbols.len)
			log_warning("kernel frames have no names, because /proc/kallsyms hides its "
				    "addresses; that takes CAP_SYSLOG, and kernel.kptr_restrict "
				    "below 2");
	}
	vec_for_each(address, addresses) {
		if (listed->symbols.len && !in_core(listed, *address)) {
			if (name_announced(kernel, *address, names))
				continue;
			if ((!listed->is_fresh && !is_inside_module(listed, *address)) ||
			    (!modules_checked && kallsyms_modules_changed(listed)))
				kallsyms_read(listed, kernel->cache);
			modules_checked = true;
		}
		name_listed(listed, *address, names);
	}
}
