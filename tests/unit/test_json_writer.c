#include <math.h>

#include "base/memory.h"
#include "format/json_writer.h"
#include "unit.h"

TEST(values_nest_with_commas_between_them)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct json_writer json = { .out = open_memstream(&text, &size) };

	json_begin_object(&json, NULL);
	json_begin_object(&json, "empty");
	json_end_object(&json);
	json_begin_array(&json, "list");
	json_uint(&json, NULL, UINT64_MAX);
	json_double(&json, NULL, 0.1);
	json_double(&json, NULL, NAN);
	json_end_array(&json);
	json_bool(&json, "done", true);
	json_end_object(&json);
	fclose(json.out);
	assert_string_equal(text, "{\n"
				  "  \"empty\": {},\n"
				  "  \"list\": [\n"
				  "    18446744073709551615,\n"
				  "    0.1,\n"
				  "    null\n"
				  "  ],\n"
				  "  \"done\": true\n"
				  "}\n");
}

TEST(any_bytes_make_a_valid_string)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	struct json_writer json = { .out = open_memstream(&text, &size) };

	json_string(&json, NULL, "\"\\\n</é\xff");
	fclose(json.out);
	assert_string_equal(text, "\"\\\"\\\\\\u000a\\u003c/é\\ufffd\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_nest_with_commas_between_them),
		cmocka_unit_test(any_bytes_make_a_valid_string),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
