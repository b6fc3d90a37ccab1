#include "worker/runtime.h"

#include "jit_frames.h"
#include "worker/evaluation_loop.h"

#define FRAMES(first, last) ((u32)((2ULL << (last)) - (1ULL << (first))))
#define ITEM(index)	    (16 + 8 * (index))

enum v8_symbol {
	MAJOR,
	MINOR,
	SCRIPT_SOURCE, /* which is elsewhere in a build with compressed pointers */
	/* The numbers of types depend on the flags of a build: */
	FUNCTION_TYPE,
	SHARED_TYPE,
	SCOPE_TYPE,
	SCRIPT_TYPE,
	DEBUG_INFO_TYPE,
	BYTECODE_TYPE,
	BYTES_TYPE,
	TRUSTED_BYTES_TYPE,
	CODE_TYPE,
	STREAM_TYPE,
	V8_SYMBOLS,
};

/* Its constants for debuggers leave out much of this, and differ in what they leave out. */
static const struct known_v8 {
	u8 major, minor;
	struct v8_layout layout;
} versions[] = {
	{ 10,
	  2, /* Node.js 18 */
	  { .exit_frames = FRAMES(3, 3) | FRAMES(22, 22),
	    .wasm_frames = FRAMES(4, 11),
	    .function = { 24 },
	    .shared = { .scope = 16, .script = 32, .flags = 48 },
	    .scope = { .variables = 32 },
	    .bytecode = { .start = 54, .positions = 32 },
	    .code = { .header_size = ROUND_UP(72, V8_CODE_ALIGNMENT),
		      .size = 40,
		      .flags = 48,
		      .data = 16,
		      .positions = 24,
		      .baseline_kind = 11 },
	    .data = { ITEM(2), ITEM(5), ITEM(6), ITEM(7) } } },
	{ 11,
	  3, /* 20 */
	  { .exit_frames = FRAMES(3, 3) | FRAMES(25, 25),
	    .wasm_frames = FRAMES(4, 12),
	    .function = { 24 },
	    .shared = { .scope = 16, .script = 32, .flags = 48 },
	    .scope = { .variables = 32 },
	    .bytecode = { .start = 54, .positions = 32 },
	    .code = { .header_size = 16,
		      .start = 40,
		      .size = 56,
		      .flags = 48,
		      .data = 16,
		      .positions = 24,
		      .baseline_kind = 11 },
	    .data = { ITEM(2), ITEM(5), ITEM(6), ITEM(7) } } },
	{ 12,
	  4, /* 22 */
	  { .exit_frames = FRAMES(3, 3) | FRAMES(26, 27),
	    .wasm_frames = FRAMES(4, 12),
	    .function = { 32 },
	    .shared = { .scope = 16, .script = 32, .flags = 48 },
	    .scope = { .variables = 32 },
	    .bytecode = { .start = 64, .positions = 24 },
	    .code = { .header_size = 32,
		      .start = 40,
		      .size = 52,
		      .flags = 48,
		      .data = 8,
		      .positions = 16,
		      .baseline_kind = 10 },
	    .data = { ITEM(2), ITEM(5), ITEM(6), ITEM(7) } } },
	{ 13,
	  6, /* 24 */
	  { .exit_frames = FRAMES(3, 3) | FRAMES(27, 29),
	    .wasm_frames = FRAMES(4, 13),
	    .function = { 32 },
	    .shared = { .scope = 24, .script = 40, .flags = 56 },
	    .scope = { .variables = 48, .start = 32 },
	    .bytecode = { .start = 64, .positions = 24 },
	    .code = { .header_size = 32,
		      .start = 40,
		      .size = 56,
		      .flags = 52,
		      .data = 8,
		      .positions = 16,
		      .baseline_kind = 10,
		      .maglev_kind = 11 },
	    .data = { ITEM(3), ITEM(6), ITEM(7), ITEM(8), .is_shared_wrapped = true } } },
};

/* Constructors of classes and of builtin types have types of their own, which follow. */
#define MORE_FUNCTION_TYPES 16

static u32 value_of(const struct elf_set *set, const struct named_symbol *named)
{
	struct cursor value = initial_value(set, named);

	return is_defined(named) ? cursor_u32(&value) : 0;
}

/* False if one is missing. */
static bool find_types(const struct elf_set *set, const struct named_symbol *symbols,
		       struct v8_layout *layout)
{
	layout->types = (__typeof__(layout->types)){
		.first_function = value_of(set, &symbols[FUNCTION_TYPE]),
		.last_function = value_of(set, &symbols[FUNCTION_TYPE]) + MORE_FUNCTION_TYPES,
		.shared = value_of(set, &symbols[SHARED_TYPE]),
		.scope = value_of(set, &symbols[SCOPE_TYPE]),
		.script = value_of(set, &symbols[SCRIPT_TYPE]),
		.debug_info = value_of(set, &symbols[DEBUG_INFO_TYPE]),
		.bytecode = value_of(set, &symbols[BYTECODE_TYPE]),
		.bytes = value_of(set, &symbols[TRUSTED_BYTES_TYPE])
				 ?: value_of(set, &symbols[BYTES_TYPE]),
		.code = value_of(set, &symbols[CODE_TYPE]),
		.instructions =
			value_of(set, &symbols[STREAM_TYPE]) ?: value_of(set, &symbols[CODE_TYPE]),
	};
	return layout->types.first_function && layout->types.shared && layout->types.scope &&
	       layout->types.script && layout->types.debug_info && layout->types.bytecode &&
	       layout->types.bytes && layout->types.code;
}

static enum runtime_refusal find_layout(const struct elf_set *set,
					const struct named_symbol *symbols,
					struct runtime_description *runtime)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		if (versions[i].major != runtime->major || versions[i].minor != runtime->minor)
			continue;
		runtime->v8 = versions[i].layout;
		return is_of_this_machine(set) && find_types(set, symbols, &runtime->v8) &&
				       value_of(set, &symbols[SCRIPT_SOURCE]) == sizeof(u64)
			       ? RUNTIME_IS_READ
			       : RUNTIME_ODD_BUILD;
	}
	return runtime->major < versions[ARRAY_SIZE(versions) - 1].major ? RUNTIME_TOO_OLD
									 : RUNTIME_TOO_NEW;
}

bool describe_javascript(struct elf_set *set, struct runtime_description *runtime)
{
	struct named_symbol symbols[V8_SYMBOLS] = {
		[MAJOR] = { "_ZN2v88internal7Version6major_E" },
		[MINOR] = { "_ZN2v88internal7Version6minor_E" },
		[SCRIPT_SOURCE] = { "v8dbg_class_Script__source__Object" },
		[FUNCTION_TYPE] = { "v8dbg_type_JSFunction__JS_FUNCTION_TYPE" },
		[SHARED_TYPE] = { "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" },
		[SCOPE_TYPE] = { "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE" },
		[SCRIPT_TYPE] = { "v8dbg_type_Script__SCRIPT_TYPE" },
		[DEBUG_INFO_TYPE] = { "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE" },
		[BYTECODE_TYPE] = { "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE" },
		[BYTES_TYPE] = { "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE" },
		[TRUSTED_BYTES_TYPE] = { "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE" },
		[CODE_TYPE] = { "v8dbg_type_Code__CODE_TYPE" },
		[STREAM_TYPE] = { "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE" },
	};

	find_named_symbols(set, symbols[MAJOR].name, symbols, V8_SYMBOLS);
	if (!is_defined(&symbols[MAJOR]) || !locate_builtins(set, runtime))
		return false;
	runtime->language = LANGUAGE_JAVASCRIPT;
	runtime->major = value_of(set, &symbols[MAJOR]);
	runtime->minor = value_of(set, &symbols[MINOR]);
	runtime->refusal = find_layout(set, symbols, runtime);
	return true;
}
