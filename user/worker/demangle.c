/*
 * libiberty comes first, since it knows Rust too, and scripts match its spelling. LLVM knows what
 * C++20 added, and takes names above 1,024 bytes. What neither can spell gets an outline.
 */
#include "worker/demangle.h"

#include <setjmp.h>

#include "base/io.h"
#include "worker/libiberty.h"
#include "worker/llvm_demangle.h"
#include "worker/name_outline.h"

#define PLT "@plt"
/*
 * A mangled name refers back to its own parts, so a few hundred bytes may stand for terabytes. A
 * file may have thousands of the long names that are left to LLVM, and all must fit in a worker.
 */
#define LONGEST_NAME	  (256 * KIB)
#define LONGEST_LLVM_NAME (32 * KIB)

enum outcome {
	SPELT,
	REFUSED,
	TOO_LONG
};

struct spelling {
	byte_vec *text;
	jmp_buf too_long;
};

bool is_mangled(const char *name)
{
	return !strncmp(name, "_Z", 2) || !strncmp(name, "_R", 2);
}

static void add_piece(const char *piece, size_t size, void *context)
{
	struct spelling *spelling = context;

	if (spelling->text->len + size > LONGEST_NAME)
		longjmp(spelling->too_long, 1);
	vec_append(spelling->text, piece, size);
}

/* These two keep their state on the stack. After a failure, @text has what came before it. */
static enum outcome ask_libiberty(const char *mangled, byte_vec *text)
{
	/* Without DMGL_VERBOSE, Rust's names lose their hashes. */
	const int options = DMGL_PARAMS | DMGL_ANSI;
	struct spelling spelling = { text };

	if (setjmp(spelling.too_long))
		return TOO_LONG;
	/* Rust's legacy names are valid in C++ too. */
	if (rust_demangle_callback(mangled, options, add_piece, &spelling))
		return SPELT;
	if (mangled[1] == 'R')
		return REFUSED;
	text->len = 0;
	return cplus_demangle_v3_callback(mangled, options, add_piece, &spelling) ? SPELT : REFUSED;
}

static char *demangle(const char *mangled)
{
	AUTO_BYTES byte_vec text = { 0 };
	enum outcome outcome = ask_libiberty(mangled, &text);
	char *plain;

	vec_push(&text, '\0');
	if (outcome == SPELT)
		return must_strdup((char *)text.items);
	if (mangled[1] == 'R')
		return outline_rust_name((char *)text.items);
	plain = outcome == REFUSED ? llvm_demangle(mangled, LONGEST_LLVM_NAME) : NULL;
	return plain ?: outline_cxx_name(mangled);
}

u32 add_demangled(struct string_pool *strings, const char *linkage_name)
{
	AUTO_FREE char *mangled = NULL, *plain = NULL, *stub = NULL;
	const char *suffix;

	if (!linkage_name || !is_mangled(linkage_name))
		return string_pool_add(strings, linkage_name);
	suffix = strstr(linkage_name, PLT) ?: strchr(linkage_name, '\0');
	mangled = must_asprintf("%.*s", (int)(suffix - linkage_name), linkage_name);
	plain = demangle(mangled);
	if (plain && *suffix)
		stub = must_asprintf("%s%s", plain, suffix);
	return string_pool_add(strings, stub ?: plain ?: linkage_name);
}
