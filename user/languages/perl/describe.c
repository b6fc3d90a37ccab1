#include <sys/stat.h>

#include "script/perl.h"
#include "worker/evaluation_loop.h"
#include "worker/runtime.h"

enum perl_symbol {
	LOOP,
	OPERATION_NAMES,
	MAJOR,
	MINOR,
	PATCH,
	/* Only a build without threads has these: */
	STACK_TOP,
	OPERATION,
	STATEMENT,
	STACK,
	CONTEXTS,
	CATCHER,
	PERL_SYMBOLS,
};

#define OLDEST 32
#define NEWEST 44

static struct perl_layout layout_with_threads(u8 minor)
{
	s32 statement = minor < 34 ? 224 : 208;

	return (struct perl_layout){ 0,
				     8,
				     statement,
				     statement + 8,
				     statement + 16,
				     .catcher = statement + (s32)sizeof(struct stat) +
						(minor < 38 ? 408 : 424),
				     .has_threads = true };
}

static struct perl_layout layout_without_threads(const struct named_symbol *symbols, u64 state)
{
	s32 offsets[PERL_SYMBOLS];

	for (size_t i = STACK_TOP; i < PERL_SYMBOLS; i++)
		offsets[i] = (s32)(symbols[i].symbol.st_value - state);
	return (struct perl_layout){ offsets[STACK_TOP], offsets[OPERATION], offsets[STATEMENT],
				     offsets[STACK],	 offsets[CONTEXTS],  offsets[CATCHER] };
}

static u8 value_of(const struct elf_set *set, const struct named_symbol *named)
{
	struct cursor value = initial_value(set, named);

	return cursor_u8(&value);
}

bool describe_perl(struct elf_set *set, struct runtime_description *runtime)
{
	struct named_symbol symbols[PERL_SYMBOLS] = {
		[LOOP] = { "Perl_runops_standard" }, [OPERATION_NAMES] = { "PL_op_name" },
		[MAJOR] = { "PL_revision" },	     [MINOR] = { "PL_version" },
		[PATCH] = { "PL_subversion" },	     [STACK_TOP] = { "PL_stack_sp" },
		[OPERATION] = { "PL_op" },	     [STATEMENT] = { "PL_curcop" },
		[STACK] = { "PL_curstack" },	     [CONTEXTS] = { "PL_curstackinfo" },
		[CATCHER] = { "PL_top_env" },
	};
	struct perl_layout *layout = (void *)runtime->layout;
	u64 state;

	find_named_symbols(set, symbols[LOOP].name, symbols, PERL_SYMBOLS);
	state = symbols[OPERATION_NAMES].symbol.st_value;
	if (!state || !locate_loop(set, &symbols[LOOP], NULL, state, runtime))
		return false;
	runtime->language = LANGUAGE_PERL;
	runtime->major = value_of(set, &symbols[MAJOR]);
	runtime->minor = value_of(set, &symbols[MINOR]);
	runtime->patch = value_of(set, &symbols[PATCH]);
	runtime->knows_patch = true;
	*layout = is_defined(&symbols[STATEMENT]) ? layout_without_threads(symbols, state)
						  : layout_with_threads(runtime->minor);
	if (is_before(runtime, 5, OLDEST))
		runtime->refusal = RUNTIME_TOO_OLD;
	else if (!is_before(runtime, 5, NEWEST + 1))
		runtime->refusal = RUNTIME_TOO_NEW;
	/* A version on the way to a release has an odd number. */
	else if (!is_of_this_machine(set) || runtime->minor % 2)
		runtime->refusal = RUNTIME_ODD_BUILD;
	return true;
}
