/* --frames, which says both what to show and what to record. */
#include "cli/option_groups.h"
#include "daemon/push_settings.h"

#define KEY_FRAMES 0x100

static const struct argp_option options[] = {
	{ "frames", KEY_FRAMES, "WHICH", 0,
	  "With script frames: mixed (default), script, all or native", SECTION_OUTPUT },
	{ 0 },
};

static struct error *choose(struct group_input *input, const char *text)
{
	enum frame_choice choice = 0;

	while (strcmp(text, frame_choice_name(choice)) != 0)
		if (++choice == FRAME_CHOICES)
			return error_usage(
				"--frames: '%s' is unknown; choose mixed, script, all or native",
				text);
	if (input->view)
		input->view->frames = choice;
	if (input->push)
		input->push->frames = choice;
	if (input->sampling) {
		input->sampling->native_frames_only = choice == FRAMES_NATIVE;
		input->sampling->script_frames_only = choice == FRAMES_SCRIPT;
	}
	return NULL;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	return key == KEY_FRAMES ? arguments_result(state, choose(group_input(state), arg))
				 : ARGP_ERR_UNKNOWN;
}

const struct argp frames_group = { options, parse };
