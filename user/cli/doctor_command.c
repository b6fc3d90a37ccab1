/* profile doctor [-p LIST] */
#include "base/atomic_file.h"
#include "cli/commands.h"
#include "cli/option_groups.h"
#include "cli/signals.h"
#include "cli/values.h"
#include "doctor/machine.h"
#include "doctor/process.h"
#include "doctor/trial.h"
#include "record/targets.h"

static const char description[] =
	"Says whether this machine can be profiled, and what to change. It checks the kernel, its "
	"settings and our privileges, and samples a child of its own for a moment."
	"\v"
	"Exit status: 0 the machine can be profiled, 1 it cannot, 2 wrong usage.";

static const struct argp_option options[] = {
	{ "pid", 'p', "LIST", 0, "Also say how well these processes will profile", SECTION_TARGET },
	{ 0 },
};

static error_t parse_doctor(int key, char *arg, struct argp_state *state)
{
	struct target_settings *target = group_input(state)->target;

	switch (key) {
	case ARGP_KEY_INIT:
		arguments_share_with_children(state);
		return 0;
	case 'p':
		return arguments_result(state, parse_id_list("--pid", arg, &target->pids));
	case ARGP_KEY_ARG:
		return arguments_result(
			state,
			error_usage("doctor: '%s' is not expected; name a process with -p PID",
				    arg));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct error *examine(const u32_vec *pids, const struct debug_search *search, int *status)
{
	CLEANUP(atomic_file_deinit) struct atomic_file out = { 0 };
	struct findings findings = { 0 };

	TRY(atomic_file_open(&out, "-"));
	page_init(&findings.page, out.stream, terminal_detect(atomic_file_fd(&out)));
	examine_machine(&findings, &search->settings->cache);
	run_trial(&findings, search->settings);
	vec_for_each(pid, pids)
		examine_process(&findings, *pid, search);
	findings_sum_up(&findings);
	page_deinit(&findings.page);
	*status = can_record(&findings) ? STATUS_DONE : STATUS_FAILED;
	return atomic_file_commit(&out);
}

struct error *doctor_command(int argc, char **argv, int *status)
{
	static const struct argp_child groups[] = {
		{ &symbol_group },
		{ &cache_folder_group },
		{ &general_group },
		{ 0 },
	};
	static const struct argp argp = { options, parse_doctor, NULL, description, groups };
	CLEANUP(live_settings_deinit) struct live_settings settings = { 0 };
	struct group_input input = live_group_input("profile doctor", &settings);
	CLEANUP(targets_deinit) struct targets targets = { 0 };
	struct debug_search search = { &settings.symbols };
	struct error *error;

	TRY(arguments_parse(&input.arguments, &argp, argc, argv));
	TRY(targets_init(&targets, &settings.target));
	if (settings.symbols.debuginfod)
		TRY(debuginfod_create(&search.debuginfod));
	ignore_write_signals();
	error = examine(&settings.target.pids, &search, status);
	debuginfod_destroy(search.debuginfod);
	return error;
}
