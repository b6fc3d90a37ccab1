#pragma once

#include "base/vec.h"
#include "model/frame_choice.h"

/* Pyroscope's default limits. Of its 30 labels for a series, we and it take some. */
#define MAX_USER_LABELS	       20
#define MAX_LABEL_NAME_LENGTH  1024
#define MAX_LABEL_VALUE_LENGTH 2048
#define MAX_PROFILE_AGE_S      3600

#define LABEL_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

struct push_label {
	char *name;
	const char *value;
};

struct push_settings {
	const char *url; /* holds no secret */
	const char *header_file;
	struct push_label labels[MAX_USER_LABELS];
	size_t label_count;
	bool has_service_by, names_by_container;
	enum frame_choice frames;
};

static inline void push_settings_deinit(struct push_settings *settings)
{
	while (settings->label_count)
		free(settings->labels[--settings->label_count].name);
}

/* The value that the user gave a label, or NULL. */
static inline const char *push_user_label(const struct push_settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->label_count; i++)
		if (!strcmp(settings->labels[i].name, name))
			return settings->labels[i].value;
	return NULL;
}
