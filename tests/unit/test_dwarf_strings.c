#include "made_elf.h"
#include "unit.h"
#include "worker/dwarf_attributes.h"
#include "worker/elf_file.h"

/* The name of a unit whose only attribute has this @form and @value. The caller frees it. */
static char *name_of_unit(u8 form, struct cursor value, struct cursor strings)
{
	const u8 abbreviations[] = { 1, DW_TAG_compile_unit, DW_CHILDREN_no, DW_AT_name, form, 0, 0,
				     0 };
	/* The length, the version, where its abbreviations are, an address's size, and the code. */
	u8 unit[32] = { 8 + cursor_left(&value), 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 1 };
	const struct made_section sections[] = {
		{ ".debug_info", unit, sizeof(u32) + unit[0] },
		{ ".debug_abbrev", abbreviations, sizeof(abbreviations) },
		{ ".debug_str", strings.at, cursor_left(&strings) },
	};
	AUTO_BYTES byte_vec file = { 0 };
	int fds[] = { -1, -1, -1 };
	struct elf_set set;
	Dwarf_Die die;
	char *name;

	memcpy(unit + 12, value.at, cursor_left(&value));
	made_elf_put(&file, sections, ARRAY_SIZE(sections));
	fds[FILE_MAIN] = file_in_memory(file.items, file.len);
	assert_succeeds(elf_set_init(&set, fds));
	close(fds[FILE_MAIN]);
	assert_non_null(dwarf_offdie(elf_set_dwarf(&set, FILE_MAIN), 11, &die));
	name = must_strdup(name_of(&die));
	elf_set_deinit(&set);
	return name;
}

#define BYTES(text) cursor_over(text, sizeof(text) - 1)

TEST(a_string_that_does_not_end_in_its_section_is_no_name)
{
	AUTO_FREE char *whole = name_of_unit(DW_FORM_strp, BYTES("\0\0\0\0"), BYTES("one\0two"));
	AUTO_FREE char *cut = name_of_unit(DW_FORM_strp, BYTES("\4\0\0\0"), BYTES("one\0two"));

	assert_string_equal(whole, "one");
	assert_string_equal(cut, "");
}

TEST(nor_is_one_that_does_not_end_in_its_unit)
{
	AUTO_FREE char *whole = name_of_unit(DW_FORM_string, BYTES("one\0"), BYTES("\0"));
	AUTO_FREE char *cut = name_of_unit(DW_FORM_string, BYTES("two"), BYTES("\0"));

	assert_string_equal(whole, "one");
	assert_string_equal(cut, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_string_that_does_not_end_in_its_section_is_no_name),
		cmocka_unit_test(nor_is_one_that_does_not_end_in_its_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
