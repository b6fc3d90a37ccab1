#include "symbol/kernel_symbols.h"

#include <ctype.h>
#include <linux/bpf.h>

#include "base/log.h"
#include "base/prefix.h"

#define MAX_ANNOUNCED 4096
/* kallsyms has no sizes. Outside the kernel's own text, this is as far as a name is believed. */
#define LARGEST_FUNCTION (64 * KIB)

void kernel_symbols_deinit(struct kernel_symbols *kernel)
{
	if (kernel->has_lookup)
		kernel_lookup_deinit(&kernel->lookup);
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

/* @modules_checked is for a batch of addresses, and starts false. */
static void name_by_list(struct kernel_symbols *kernel, u64 address, bool *modules_checked,
			 struct names *names)
{
	struct kallsyms *listed = &kernel->listed;

	if (!listed->flat.len) {
		kallsyms_load(listed, kernel->cache);
		*modules_checked = true;
		if (!listed->symbols.len)
			log_warning("kernel frames have no names, because /proc/kallsyms hides its "
				    "addresses; that takes CAP_SYSLOG, and kernel.kptr_restrict "
				    "below 2");
	}
	if (listed->symbols.len && !in_core(listed, address)) {
		if (name_announced(kernel, address, names))
			return;
		if ((!listed->is_fresh && !is_inside_module(listed, address)) ||
		    (!*modules_checked && kallsyms_modules_changed(listed)))
			kallsyms_read(listed, kernel->cache);
		*modules_checked = true;
	}
	name_listed(listed, address, names);
}

/* Many of the kernel's own functions start alike, but none goes on with a tag or a number. */
static bool is_made_by_bpf(const char *name)
{
	const char *program = "bpf_prog_", *trampoline = "bpf_trampoline_";

	if (starts_with(name, program))
		return strspn(name + strlen(program), "0123456789abcdef") == 2 * BPF_TAG_SIZE;
	return starts_with(name, trampoline) && isdigit(name[strlen(trampoline)]);
}

static bool name_by_lookup(const struct kernel_symbols *kernel, u64 address, struct names *names)
{
	struct named_frame frame = { 0 };
	struct kernel_name found;

	/* A BPF program may have gone since the sample, and another may have taken its place. */
	if (!kernel_lookup_find(&kernel->lookup, address, &found))
		return name_announced(kernel, address, names);
	/* Of several names it gives the first, which for getpid() is that of 32-bit programs. */
	if (starts_with(found.function, "__ia32_sys_"))
		return false;
	/* And the alias for position-independent code comes before a thunk's own name. */
	frame.name = frame.linkage_name =
		found.function + (starts_with(found.function, "__pi_") ? strlen("__pi_") : 0);
	frame.component = is_made_by_bpf(found.function) ? "[bpf]" : found.module;
	if (!*frame.component || !name_announced(kernel, address, names))
		names_add(names, frame);
	return true;
}

void kernel_symbols_name(struct kernel_symbols *kernel, const u64_vec *addresses,
			 struct names *names)
{
	bool modules_checked = false;

	/* What the kernel hides from this run, the lookup must not reveal. */
	if (kernel->may_use_bpf && kallsyms_shows_addresses()) {
		kernel_lookup_init(&kernel->lookup);
		kernel->has_lookup = true;
	}
	kernel->may_use_bpf = false;
	vec_for_each(address, addresses)
		if (!kernel->has_lookup || !name_by_lookup(kernel, *address, names))
			name_by_list(kernel, *address, &modules_checked, names);
}
