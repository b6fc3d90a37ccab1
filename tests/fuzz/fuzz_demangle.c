/* A linker's name, which goes through both demanglers and may end as an outline. */
#include "fuzz.h"
#include "worker/demangle.h"

void fuzz_one(struct cursor input)
{
	AUTO_FREE char *name = must_calloc(cursor_left(&input) + 1, 1);
	struct string_pool strings;

	cursor_copy(&input, name, cursor_left(&input));
	string_pool_init(&strings);
	assert(add_demangled(&strings, name) < strings.text.len);
	string_pool_deinit(&strings);
}

void fuzz_write_seeds(struct seeds *seeds)
{
	static const char *const names[] = {
		"_ZNK4shop4CartIiE5totalEv@plt",
		"_Z5totalITk5smalliEvT_",
		"_ZThn8_NK4shop4CartIiE7addItemB3tagID9EEvv",
		"_ZZN4shop5totalID9EEvvENKUlvE_clEv",
		"_ZZ5totalvEd_NKUlT_E_cvPiID9EEv",
		"_ZN4shop5total17h0123456789abcdefE",
		"_RINvCs7bVAqS5l9UX_4shop5totalKRe6869_EB2_",
		"_RNvMCs7bVAqS5l9UX_1cINtB2_1WKVNtB2_1PS1ah1_1bb1_EE1mB2_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		seeds_add(seeds, names[i], strlen(names[i]));
}
