#include "base/io.h"
#include "collect/script_names.h"
#include "script/perl.h"

const struct language_facts perl_facts = {
	.name = "perl",
	.module = "[perl]",
	.runtime = "Perl",
	.versions = "5.32 to 5.44",
	.loop_functions = (const char *const[]){ "Perl_runops_", "Perl_pp_entersub", "perl_run",
						 "S_run_body", NULL },
};

/* As caller() has it, which has no name for the program itself. */
struct frame perl_frame(const struct script_call *call)
{
	const struct script_function *function = call->function;
	const char *other = function->kind == PERL_EVAL ? "(eval)" : "<main>";
	AUTO_FREE char *sub = name_in_class(function, "__ANON__");

	return frame_in_file(call->profile, function->kind == PERL_SUB ? sub : other,
			     function->file, call->position);
}
