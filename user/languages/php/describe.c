#include "script/php.h"
#include "worker/evaluation_loop.h"
#include "worker/runtime.h"

enum php_symbol {
	LOOP,
	COLD_LOOP,
	GLOBALS,
	GLOBALS_OFFSET, /* of a thread-safe build */
	PHP_SYMBOLS,
};

/* No variable has the version, but every build can send this header. */
#define BEFORE_VERSION "X-Powered-By: PHP/"

/* By gcc, the loop has the instructions in it. A smaller one calls them, and the JIT's code too. */
#define SMALLEST_THREADED_LOOP (4 * KIB)

static const struct known_layout versions[] = {
	{ 7, 4, &(const struct php_layout){ 488, 60, 64, 136, { 64, 160, 200 } } },
	{ 8, 0, &(const struct php_layout){ 488, 68, 72, 144, { 56, 152, 192 } } },
	{ 8, 1, &(const struct php_layout){ 488, 68, 72, 144, { 56, 152, 184 } } },
	{ 8, 2, &(const struct php_layout){ 488, 80, 88, 152, { 56, 152, 184 } } },
	{ 8, 3, &(const struct php_layout){ 488, 76, 80, 144, { 56, 152, 184 } } },
	{ 8, 4, &(const struct php_layout){ 488, 96, 104, 168, { 56, 152, 184 } } },
	{ 8, 5, &(const struct php_layout){ 512, 96, 104, 168, { 56, 152, 184 } } },
};

static void find_version(const struct elf_set *set, struct runtime_description *runtime)
{
	struct cursor texts = section_named(set->files[FILE_MAIN], ".rodata");
	const u8 *header =
		memmem(texts.at, cursor_left(&texts), BEFORE_VERSION, strlen(BEFORE_VERSION));

	if (header)
		take_version(cursor_from(texts, header - texts.at + strlen(BEFORE_VERSION)),
			     runtime);
}

bool describe_php(struct elf_set *set, struct runtime_description *runtime)
{
	struct named_symbol symbols[PHP_SYMBOLS] = {
		[LOOP] = { "execute_ex" },
		[COLD_LOOP] = { "execute_ex.cold" },
		[GLOBALS] = { "executor_globals" },
		[GLOBALS_OFFSET] = { "executor_globals_offset" },
	};
	const struct named_symbol *state;

	find_named_symbols(set, symbols[GLOBALS].name, symbols, PHP_SYMBOLS);
	state = &symbols[is_defined(&symbols[GLOBALS]) ? GLOBALS : GLOBALS_OFFSET];
	if (!is_defined(state) ||
	    !locate_loop(set, &symbols[LOOP], &symbols[COLD_LOOP], state->symbol.st_value, runtime))
		return false;
	runtime->language = LANGUAGE_PHP;
	if (symbols[LOOP].symbol.st_size >= SMALLEST_THREADED_LOOP)
		runtime->jit = JIT_TAKES_LOOPS_FRAME;
	find_version(set, runtime);
	runtime->refusal = is_of_this_machine(set) && runtime->major
				   ? take_layout(runtime, versions, ARRAY_SIZE(versions),
						 sizeof(struct php_layout))
				   : RUNTIME_ODD_BUILD;
	((struct php_layout *)runtime->layout)->is_thread_safe = state != &symbols[GLOBALS];
	return true;
}
