#include "base/clock.h"
#include "base/log.h"
#include "cli/record_options.h"
#include "unit.h"

struct parsed {
	struct record_options options;
	char words[256];
	char *argv[32];
};

static void parsed_deinit(struct parsed *parsed)
{
	record_options_deinit(&parsed->options);
}

#define AUTO_PARSED CLEANUP(parsed_deinit)

static struct error *parse(struct parsed *parsed, const char *line)
{
	char *rest = parsed->words;
	int argc = 0;

	parsed_deinit(parsed);
	snprintf(parsed->words, sizeof(parsed->words), "profile%s%s", *line ? " " : "", line);
	while ((parsed->argv[argc] = strsep(&rest, " ")))
		argc++;
	return record_options_parse(&parsed->options, argc, parsed->argv,
				    (struct subcommand[]){ { "report" }, { "top" }, { 0 } });
}

static void assert_output(const struct parsed *parsed, size_t index, const char *path,
			  const char *format)
{
	assert_true(index < parsed->options.output.requests.len);
	assert_string_equal(parsed->options.output.requests.items[index].path, path);
	assert_string_equal(parsed->options.output.requests.items[index].format->name, format);
}

TEST(the_default_is_an_endless_summary_at_99_hz)
{
	AUTO_PARSED struct parsed parsed = { 0 };

	assert_succeeds(parse(&parsed, ""));
	assert_int_equal(parsed.options.duration_ns, 0);
	assert_int_equal(parsed.options.sampling.frequency, 99);
	assert_int_equal(parsed.options.sampling.max_depth, 512);
	assert_output(&parsed, 0, "-", "summary");
	assert_int_equal(log_level(), LOG_NORMAL);
}

TEST(options_reach_their_settings)
{
	AUTO_PARSED struct parsed parsed = { 0 };
	const struct record_options *options = &parsed.options;

	assert_succeeds(parse(&parsed, "-p 5 1.5 -p3,4 --children -C 0-1 -aqUF 49 --by=tid --top 3 "
				       "--unwind fp --stats s.json --focus x --comm a*"));
	assert_int_equal(options->duration_ns, 1500 * NS_PER_MS);
	assert_int_equal(options->target.pids.len, 3);
	assert_int_equal(options->target.cpus.len, 2);
	assert_string_equal(options->target.comm, "a*");
	assert_true(options->target.children);
	assert_int_equal(options->sampling.frequency, 49);
	assert_true(options->sampling.frame_pointers_only);
	assert_true(options->sampling.no_kernel_stacks && !options->sampling.no_user_stacks);
	assert_true(options->output.view.annotations && options->output.view.no_kernel_stacks);
	assert_int_equal(options->output.view.by, ROOT_TID);
	assert_string_equal(options->output.view.focus, "x");
	assert_int_equal(options->output.top, 3);
	assert_string_equal(options->stats_path, "s.json");
	assert_int_equal(log_level(), LOG_QUIET);
}

TEST(all_after_the_dashes_is_the_command)
{
	AUTO_PARSED struct parsed parsed = { 0 };

	assert_succeeds(parse(&parsed, "5 --user nobody -- 7 -f -- --help"));
	assert_int_equal(parsed.options.duration_ns, 5 * NS_PER_S);
	assert_string_equal(parsed.options.target.command[0], "7");
	assert_string_equal(parsed.options.target.command[3], "--help");
	assert_null(parsed.options.target.command[4]);
	assert_output(&parsed, 0, "-", "summary");
}

TEST(the_ending_chooses_the_format_unless_one_is_named)
{
	AUTO_PARSED struct parsed parsed = { 0 };

	assert_succeeds(parse(&parsed, "-o a.folded -o a.txt -o a.out --format stacks"));
	assert_output(&parsed, 0, "a.folded", "folded");
	assert_output(&parsed, 1, "a.txt", "summary");
	assert_output(&parsed, 2, "a.out", "stacks");
	assert_succeeds(parse(&parsed, "-f -o a.txt"));
	assert_output(&parsed, 0, "a.txt", "folded");
	assert_succeeds(parse(&parsed, "-o /dev/null --stats /dev/null"));
	assert_output(&parsed, 0, "/dev/null", "summary");
}

TEST(wrong_usage_names_its_cause)
{
	static const char *const cases[][2] = {
		{ "-df", "--delimited" },
		{ "-d -f 5", "--delimited" },
		{ "-d 0", "above zero" },
		{ "-d -1", "not a time" },
		{ "-d 1 2", "twice" },
		{ "-U -K", "-U and -K" },
		{ "-p 1 -- true", "-p and a COMMAND" },
		{ "--children", "needs -p" },
		{ "--user root", "--user" },
		{ "-F 0", "--frequency" },
		{ "--max-depth 99999", "--max-depth" },
		{ "--focus (", "--focus: '('" },
		{ "--ignore a --ignore b", "'|'" },
		{ "--comm=", "--comm is empty" },
		{ "--by name", "--by: 'name'" },
		{ "--unwind lbr", "--unwind: 'lbr'" },
		{ "--format xml", "--format: 'xml'" },
		{ "-f --format stacks", "folded and stacks" },
		{ "-o a.xml", "--format" },
		{ "-o a.txt -o ./a.txt", "two outputs" },
		{ "-o - -o /dev/stdout", "two outputs" },
		{ "-o a.txt --stats a.txt", "two outputs" },
		{ "make -j8", "profile -- make" },
		{ "--", "nothing follows" },
		{ "--focus -x -aZq", "unknown option '-Z'" },
		{ "--nothing=1", "unknown option '--nothing'" },
		{ "--st 1", "could be" },
		{ "--folded=yes", "--folded takes no value" },
		{ "-a -p", "-p needs a value" },
		{ "--top", "--top needs a value" },
	};
	AUTO_PARSED struct parsed parsed = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_fails(parse(&parsed, cases[i][0]), STATUS_USAGE, cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_is_an_endless_summary_at_99_hz),
		cmocka_unit_test(options_reach_their_settings),
		cmocka_unit_test(all_after_the_dashes_is_the_command),
		cmocka_unit_test(the_ending_chooses_the_format_unless_one_is_named),
		cmocka_unit_test(wrong_usage_names_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
