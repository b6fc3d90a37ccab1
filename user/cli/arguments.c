#include "cli/arguments.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/near_names.h"

/* An option as typed, and what it could mean. */
struct lookup {
	char letter;	  /* or else: */
	const char *name; /* it may be abbreviated */
	int length;
	const struct argp_option *match, *second_match;
	bool exact;
};

static void consider(struct lookup *lookup, const struct argp_option *option)
{
	bool abbreviates = lookup->name && option->name &&
			   !strncmp(option->name, lookup->name, (size_t)lookup->length);

	if (abbreviates ? !option->name[lookup->length]
			: lookup->letter && option->key == lookup->letter) {
		lookup->match = option;
		lookup->exact = true;
	} else if (abbreviates && !lookup->match) {
		lookup->match = option;
	} else if (abbreviates) {
		lookup->second_match = option;
	}
}

static void look_up(struct lookup *lookup, const struct argp *argp)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->key || option->doc) && !lookup->exact; option++)
		consider(lookup, option);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		look_up(lookup, child->argp);
}

static void offer_names(struct near_names *near, const struct argp *argp)
{
	for (const struct argp_option *option = argp->options;
	     option && (option->key || option->doc); option++)
		if (option->name)
			near_names_offer(near, option->name);
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		offer_names(near, child->argp);
}

static struct error *unknown_name(const struct argp *argp, const char *command,
				  const struct lookup *lookup)
{
	AUTO_FREE char *name = must_asprintf("%.*s", lookup->length, lookup->name);
	CLEANUP(near_names_deinit) struct near_names near = { name };

	offer_names(&near, argp);
	if (near.best[0].name)
		return error_usage("unknown option '--%s'; try --%s, or see '%s --help'", name,
				   near.best[0].name, command);
	return error_usage("unknown option '--%s'; see '%s --help'", name, command);
}

/* Each of these two sets *@hungry if the option takes the next word as its value. */

static struct error *check_long(const struct argp *argp, const char *command, const char *word,
				const struct argp_option **hungry)
{
	struct lookup lookup = { .name = word, .length = (int)strcspn(word, "=") };

	look_up(&lookup, argp);
	if (!lookup.match)
		return unknown_name(argp, command, &lookup);
	if (!lookup.exact && lookup.second_match)
		return error_usage("'--%.*s' could be --%s or --%s; write it in full",
				   lookup.length, word, lookup.match->name,
				   lookup.second_match->name);
	if (word[lookup.length] && !lookup.match->arg)
		return error_usage("--%s takes no value; remove '%s'", lookup.match->name,
				   word + lookup.length);
	if (!word[lookup.length] && lookup.match->arg &&
	    !(lookup.match->flags & OPTION_ARG_OPTIONAL))
		*hungry = lookup.match;
	return NULL;
}

static struct error *check_letters(const struct argp *argp, const char *command, const char *word,
				   const struct argp_option **hungry)
{
	for (const char *at = word; *at; at++) {
		struct lookup lookup = { .letter = *at };

		look_up(&lookup, argp);
		/* The whole rest, if this byte is only a part of a character. */
		if (!lookup.match)
			return error_usage("unknown option '-%.*s'; see '%s --help'",
					   *at & 0x80 ? (int)strlen(at) : 1, at, command);
		if (lookup.match->arg) {
			*hungry = at[1] ? NULL : lookup.match;
			break;
		}
	}
	return NULL;
}

/* A silenced getopt does not say what it objects to, so this reads the words again. */
static struct error *explain(const struct argp *argp, const char *command, int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		const struct argp_option *hungry = NULL;

		if (!strncmp(argv[i], "--", 2))
			TRY(check_long(argp, command, argv[i] + 2, &hungry));
		else if (argv[i][0] == '-')
			TRY(check_letters(argp, command, argv[i] + 1, &hungry));
		if (hungry && ++i == argc)
			return error_usage("%s needs a value; write --%s %s", argv[i - 1],
					   hungry->name, hungry->arg);
	}
	return error_usage("cannot read the command line; see '%s --help'", command);
}

struct error *arguments_parse(struct arguments *arguments, const struct argp *argp, int argc,
			      char **argv)
{
	const unsigned int flags = ARGP_IN_ORDER | ARGP_SILENT;
	error_t code = argp_parse(argp, argc, argv, flags, NULL, arguments);

	if (!code)
		return NULL;
	if (code == ENOMEM)
		out_of_memory();
	return arguments->error ?: explain(argp, arguments->command, argc, argv);
}

void arguments_share_with_children(struct argp_state *state)
{
	const struct argp_child *children = state->root_argp->children;

	for (size_t i = 0; children[i].argp; i++)
		state->child_inputs[i] = state->input;
}

error_t arguments_result(struct argp_state *state, struct error *error)
{
	struct arguments *arguments = state->input;

	arguments->error = error;
	return error ? EINVAL : 0;
}
