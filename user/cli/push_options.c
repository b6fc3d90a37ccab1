#include <ctype.h>

#include "cli/option_groups.h"
#include "cli/values.h"
#include "daemon/push_settings.h"
#include "format/pprof_fields.h"
#include "format/text.h"

enum long_key {
	KEY_PUSH = 0x100,
	KEY_LABEL,
	KEY_HEADER_FILE,
	KEY_SERVICE_BY,
};

static const struct argp_option push_options[] = {
	{ "push", KEY_PUSH, "URL", 0, "Send each profile to this Pyroscope server",
	  SECTION_OUTPUT },
	{ "label", KEY_LABEL, "KEY=VALUE", 0, "A label for all that is pushed. May repeat" },
	{ "service-by", KEY_SERVICE_BY, "WHAT", 0,
	  "What names a service: unit (default), or container for NAMESPACE/CONTAINER in a pod" },
	{ "header-file", KEY_HEADER_FILE, "FILE", 0,
	  "Lines of 'Name: value' to send with each push: credentials, tenant" },
	{ 0 },
};

static const char *after_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* A URL that fails may hold a secret, so no message quotes it. */
static struct error *set_url(struct push_settings *push, const char *url)
{
	const char *host = after_prefix(url, "https://") ?: after_prefix(url, "http://");

	if (strpbrk(url, "@?#"))
		return error_usage("--push takes no user, password or query, which every user "
				   "could read in ps; put credentials in --header-file");
	if (!host || strchr("/:", *host) || strpbrk(url, " \t\r\n"))
		return error_usage("--push needs a URL; give one like https://HOST:4040");
	return set_text_once("--push", url, &push->url);
}

static bool is_reserved(const char *name)
{
	return after_prefix(name, "__") || !strcmp(name, CONTAINER_LABEL) ||
	       !strcmp(name, UNIT_LABEL) || !strcmp(name, STATE_LABEL);
}

static struct error *check_label(const struct push_settings *push, const char *name,
				 const char *value)
{
	AUTO_FREE char *valid = text_valid(value);

	if (!*name || isdigit((u8)*name) || name[strspn(name, LABEL_NAME_CHARACTERS)] ||
	    strlen(name) > MAX_LABEL_NAME_LENGTH)
		return error_usage(
			"--label: '%s' cannot name a label; use up to %d letters, digits "
			"and '_', and no digit first",
			name, MAX_LABEL_NAME_LENGTH);
	if (is_reserved(name))
		return error_usage("--label: %s is reserved; choose another name", name);
	if (!*value || strlen(value) > MAX_LABEL_VALUE_LENGTH || strcmp(valid, value) != 0)
		return error_usage(
			"--label: the value of %s will not do; give 1 to %d bytes of UTF-8", name,
			MAX_LABEL_VALUE_LENGTH);
	if (push_user_label(push, name))
		return error_usage("--label: %s is given twice; keep one", name);
	if (push->label_count == MAX_USER_LABELS)
		return error_usage("--label: there are too many; give at most %d", MAX_USER_LABELS);
	return NULL;
}

static struct error *add_label(struct push_settings *push, const char *text)
{
	AUTO_FREE char *name = must_strdup(text);
	char *value = name;

	strsep(&value, "=");
	if (!value)
		return error_usage("--label: '%s' has no value; write KEY=VALUE", text);
	TRY(check_label(push, name, value));
	push->labels[push->label_count++] =
		(struct push_label){ must_strdup(name), text + (value - name) };
	return NULL;
}

static struct error *choose_service(struct push_settings *push, const char *text)
{
	push->has_service_by = true;
	push->names_by_container = !strcmp(text, "container");
	if (push->names_by_container || !strcmp(text, "unit"))
		return NULL;
	return error_usage("--service-by: '%s' is unknown; choose unit or container", text);
}

static struct error *check(const struct push_settings *push)
{
	if (!push->url && (push->label_count || push->header_file || push->has_service_by))
		return error_usage(
			"%s is about pushing; add --push URL",
			push->label_count ? "--label"
					  : (push->header_file ? "--header-file" : "--service-by"));
	if (push->has_service_by && push_user_label(push, "service_name"))
		return error_usage("--service-by and --label service_name both name the service; "
				   "give one of them");
	return NULL;
}

static error_t parse_push(int key, char *arg, struct argp_state *state)
{
	struct push_settings *push = group_input(state)->push;

	switch (key) {
	case KEY_PUSH:
		return arguments_result(state, set_url(push, arg));
	case KEY_LABEL:
		return arguments_result(state, add_label(push, arg));
	case KEY_SERVICE_BY:
		return arguments_result(state, choose_service(push, arg));
	case KEY_HEADER_FILE:
		return arguments_result(state,
					set_text_once("--header-file", arg, &push->header_file));
	case ARGP_KEY_END:
		return arguments_result(state, check(push));
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp push_group = { push_options, parse_push };
