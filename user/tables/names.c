#include "tables/names.h"

void names_deinit(struct names *names)
{
	vec_deinit(&names->frames);
	arena_deinit(&names->text);
}

static const char *keep(struct names *names, const char *text)
{
	return text && *text ? arena_strdup(&names->text, text) : "";
}

void names_add(struct names *names, struct named_frame frame)
{
	bool same = frame.linkage_name == frame.name;

	frame.name = keep(names, frame.name);
	frame.linkage_name = same ? frame.name : keep(names, frame.linkage_name);
	frame.file = keep(names, frame.file);
	frame.component = keep(names, frame.component);
	vec_push(&names->frames, frame);
}

void names_add_unknown(struct names *names)
{
	names_add(names, (struct named_frame){ .name = UNKNOWN_NAME });
}

bool is_better_alias(const char *name, const char *other)
{
	int order = COMPARE(strspn(name, "_"), strspn(other, "_"));

	if (!order)
		order = COMPARE(strlen(name), strlen(other));
	return (order ?: strcmp(name, other)) < 0;
}
