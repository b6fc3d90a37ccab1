#include <ctype.h>

#include "base/io.h"
#include "base/prefix.h"
#include "collect/script_names.h"
#include "script/ruby.h"

#define WRAPPED "<internal:"

const struct language_facts ruby_facts = {
	.name = "ruby",
	.module = "[ruby]",
	.runtime = "Ruby",
	.versions = "3.1 to 4.0",
	.loop_functions = (const char *const[]){ "rb_vm_exec", "vm_exec", NULL },
	.has_jit = true,
};

/* RubyGems wraps a path in this and a ">", to have warnings pass it over. The caller frees it. */
static char *unwrap_path(const char *path)
{
	if (!starts_with(path, WRAPPED "/"))
		return must_strdup(path);
	return must_asprintf("%.*s", (int)(strlen(path) - strlen(WRAPPED ">")),
			     path + strlen(WRAPPED));
}

/* As Ruby 3.4 has it: "Cart#total", "Cart.build", and "block in Cart#total". */
struct frame ruby_frame(const struct script_call *call)
{
	const struct script_function *function = call->function;
	const char *label = function->name, *class = function->class ?: "";
	const char *method = strrchr(label, ' ') ? strrchr(label, ' ') + 1 : label;
	/* An anonymous class may have its address for a path. */
	bool has_class = isupper((u8) * class) || !isascii(*class);
	/* Code that is in no method has a label like <main>, which no operator resembles. */
	bool is_method = *method != '<' || !isalpha((u8)method[1]);
	AUTO_FREE char *name =
		must_asprintf("%.*s%s%c%s", (int)(method - label), label, class,
			      function->kind & RUBY_OF_SINGLETON ? '.' : '#', method);
	AUTO_FREE char *file = unwrap_path(function->file);

	return frame_in_file(call->profile, has_class && is_method ? name : label,
			     function->kind & RUBY_IN_C ? BUILTIN_FILE : file, call->position);
}
