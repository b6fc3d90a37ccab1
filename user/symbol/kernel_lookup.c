#include "symbol/kernel_lookup.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "base/memory.h"

/* The one value of a map. */
struct exchange {
	u64 address;
	char text[sizeof(struct kernel_name) + 64]; /* "name+0x1c/0x80 [module]" */
};

#define MOVE(to, number)                                      \
	{                                                     \
		BPF_ALU64 | BPF_MOV | BPF_K, to, 0, 0, number \
	}
#define POINT_INTO(to, map, offset)                                      \
	{ BPF_LD | BPF_DW | BPF_IMM, to, BPF_PSEUDO_MAP_VALUE, 0, map }, \
	{                                                                \
		.imm = (offset)                                          \
	}

static const char format[8] = "%pS";
static const u32 only_key;

static int create_array(const char *name, size_t size, u32 flags)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
	int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, name, sizeof(only_key), size, 1, &options);

	return MAX(fd, -1);
}

/* bpf_snprintf(exchange.text, sizeof(exchange.text), format, &exchange.address, 8) */
static int load_program(int exchange, int constants)
{
	const struct bpf_insn code[] = {
		POINT_INTO(BPF_REG_1, exchange, offsetof(struct exchange, text)),
		MOVE(BPF_REG_2, sizeof(struct exchange) - offsetof(struct exchange, text)),
		POINT_INTO(BPF_REG_3, constants, 0),
		POINT_INTO(BPF_REG_4, exchange, offsetof(struct exchange, address)),
		MOVE(BPF_REG_5, sizeof(u64)),
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf },
		MOVE(BPF_REG_0, 0),
		{ BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);
	int fd = bpf_prog_load(BPF_PROG_TYPE_SYSCALL, "name_address", "Dual BSD/GPL", code,
			       ARRAY_SIZE(code), &options);

	return MAX(fd, -1);
}

void kernel_lookup_init(struct kernel_lookup *lookup)
{
	AUTO_CLOSE int constants = create_array("name_format", sizeof(format), BPF_F_RDONLY_PROG);

	*lookup = (struct kernel_lookup){ -1, create_array("name_exchange", sizeof(struct exchange),
							   0) };
	if (!bpf_map_update_elem(constants, &only_key, format, BPF_ANY) &&
	    !bpf_map_freeze(constants))
		lookup->program = load_program(lookup->exchange, constants);
}

void kernel_lookup_deinit(struct kernel_lookup *lookup)
{
	close_fd(&lookup->program);
	close_fd(&lookup->exchange);
}

bool kernel_lookup_find(const struct kernel_lookup *lookup, u64 address, struct kernel_name *name)
{
	struct exchange exchange = { address };
	LIBBPF_OPTS(bpf_test_run_opts, run);
	const char *offset, *module;

	if (lookup->program < 0 ||
	    bpf_map_update_elem(lookup->exchange, &only_key, &exchange, BPF_ANY) ||
	    bpf_prog_test_run_opts(lookup->program, &run) ||
	    bpf_map_lookup_elem(lookup->exchange, &only_key, &exchange))
		return false;
	/* Without a name it is only the number. */
	offset = strstr(exchange.text, "+0x");
	if (!offset)
		return false;
	module = strchrnul(offset, '[');
	snprintf(name->function, sizeof(name->function), "%.*s", (int)(offset - exchange.text),
		 exchange.text);
	snprintf(name->module, sizeof(name->module), "%s", module);
	return true;
}
