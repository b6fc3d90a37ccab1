#include "cli/option_groups.h"
#include "cli/values.h"

enum long_key {
	KEY_CHILDREN = 0x100,
	KEY_COMM,
	KEY_CGROUP,
	KEY_CONTAINER,
	KEY_UNIT,
	KEY_POD,
	KEY_USER,
};

static const struct argp_option selector_options[] = {
	{ "pid", 'p', "LIST", 0, "These processes", SECTION_TARGET },
	{ "tid", 'L', "LIST", 0, "These threads" },
	{ "comm", KEY_COMM, "GLOB", 0, "Processes whose name matches" },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "A cgroup v2 folder and those below it" },
	{ "container", KEY_CONTAINER, "ID", 0,
	  "A container, by the start of its ID or by its name in a pod" },
	{ "unit", KEY_UNIT, "NAME", 0, "A systemd service or scope" },
	{ "pod", KEY_POD, "GLOB", 0, "Kubernetes pods, as NAMESPACE/NAME or a name" },
	{ 0 },
};

static const struct argp_option target_options[] = {
	{ .doc = "Target (default: every task but profile itself):", .group = SECTION_TARGET },
	{ "children", KEY_CHILDREN, NULL, 0, "With -p: their descendants, present and future" },
	{ "cpu", 'C', "LIST", 0, "These CPUs, like 0-3,8" },
	{ "include-idle", 'I', NULL, 0, "Count idle CPUs too" },
	{ "user", KEY_USER, "NAME", 0, "Run COMMAND as this user (default: who ran sudo)" },
	{ 0 },
};

static struct error *check_target(const struct target_settings *target)
{
	if (target->command && (target->pids.len || target->tids.len))
		return error_usage("%s and a COMMAND are two targets; give one of them",
				   target->pids.len ? "-p" : "-L");
	if (target->children && !target->pids.len)
		return error_usage("--children needs -p; %s",
				   target->command
					   ? "drop it: a COMMAND's children are followed anyway"
					   : "name the parent with -p PID");
	if (target->user && !target->command)
		return error_usage("--user says who runs a COMMAND, and there is none; "
				   "add '-- COMMAND', or drop --user");
	return NULL;
}

static error_t parse_selector(int key, char *arg, struct argp_state *state)
{
	struct target_settings *target = group_input(state)->target;

	switch (key) {
	case 'p':
		return arguments_result(state, parse_id_list("--pid", arg, &target->pids));
	case 'L':
		return arguments_result(state, parse_id_list("--tid", arg, &target->tids));
	case KEY_COMM:
		return arguments_result(state, set_text_once("--comm", arg, &target->comm));
	case KEY_CGROUP:
		return arguments_result(state, set_text_once("--cgroup", arg, &target->cgroup));
	case KEY_CONTAINER:
		return arguments_result(state,
					set_text_once("--container", arg, &target->container));
	case KEY_UNIT:
		return arguments_result(state, set_text_once("--unit", arg, &target->unit));
	case KEY_POD:
		return arguments_result(state, set_text_once("--pod", arg, &target->pod));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp selector_group = { selector_options, parse_selector };

static error_t parse_target(int key, char *arg, struct argp_state *state)
{
	struct target_settings *target = group_input(state)->target;

	switch (key) {
	case 'C':
		return arguments_result(state, parse_cpu_list("--cpu", arg, &target->cpus));
	case KEY_USER:
		return arguments_result(state, set_text_once("--user", arg, &target->user));
	case KEY_CHILDREN:
		target->children = true;
		return 0;
	case 'I':
		target->include_idle = true;
		return 0;
	case ARGP_KEY_END:
		return arguments_result(state, check_target(target));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp target_group = { target_options, parse_target };
