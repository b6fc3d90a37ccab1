#include "unit.h"

#include "collect/reused_text.h"

static u32 named_location(struct profile *profile, u32 module, u64 address)
{
	u32 index = profile_add_location(profile, (struct location){ address, module });

	profile_location(profile, index)->frame =
		profile_add_frame(profile, (struct frame){ profile_intern(profile, "own") });
	return index;
}

TEST(only_what_two_programs_have_had_loses_its_name)
{
	static const struct {
		u32 module;
		u64 address;
		const char *name;
	} cases[] = {
		{ 1, 0x1010, "bpf_prog_[several]" },
		{ 1, 0x10ff, "bpf_prog_[several]" },
		{ 1, 0x1100, "own" }, /* the second program was shorter */
		{ 1, 0x2010, "own" }, /* one program, loaded twice */
		{ 1, 0x3000, "own" },
		{ 2, 0x1010, "own" },
	};
	struct profile *profile = profile_create();
	u32 locations[ARRAY_SIZE(cases)];
	struct reused_text text;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		locations[i] = named_location(profile, cases[i].module, cases[i].address);
	reused_text_init(&text);
	reused_text_note(&text, 0x1008, 0x200, "first");
	reused_text_note(&text, 0x1010, 0xf0, "second");
	reused_text_note(&text, 0x2000, 0x100, "third");
	reused_text_note(&text, 0x2000, 0x100, "third");
	reused_text_unname(&text, profile, 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 frame = profile_location(profile, locations[i])->frame;

		assert_string_equal(profile_string(profile, profile_frame(profile, frame)->name),
				    cases[i].name);
	}
	reused_text_deinit(&text);
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_what_two_programs_have_had_loses_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
