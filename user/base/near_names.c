#include "base/near_names.h"

#include <string.h>

#include "base/memory.h"

#define MAX_TYPOS	 2
#define SHORTEST_PART	 3
#define LONGEST_COMPARED 255
#define FAR		 SIZE_MAX

void near_names_deinit(struct near_names *near)
{
	for (size_t i = 0; i < MAX_NEAR_NAMES; i++)
		free(near->best[i].name);
}

/* The edit distance. @b has at most LONGEST_COMPARED characters. */
static size_t count_typos(const char *a, const char *b, size_t b_length)
{
	size_t row[LONGEST_COMPARED + 1];

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= b_length; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

/*
 * A slip of the finger is nearer than any name that merely contains the wanted one. People seldom
 * slip on the first letter.
 */
static size_t distance_between(const char *wanted, const char *name)
{
	size_t wanted_length = strlen(wanted), length = strlen(name);
	size_t excess = MAX(length, wanted_length) - MIN(length, wanted_length);

	if (excess <= MAX_TYPOS && length <= LONGEST_COMPARED) {
		size_t typos = count_typos(wanted, name, length);

		if (typos <= MAX_TYPOS && 2 * typos <= wanted_length)
			return 2 * typos + (*wanted != *name);
	}
	return wanted_length >= SHORTEST_PART && strcasestr(name, wanted) ? 2 * (MAX_TYPOS + excess)
									  : FAR;
}

void near_names_offer(struct near_names *near, const char *name)
{
	struct near_name *place = near->best, *last = &near->best[MAX_NEAR_NAMES - 1];
	size_t distance = distance_between(near->wanted, name);

	if (distance == FAR)
		return;
	for (; place->name && place->distance <= distance; place++)
		if (place == last || !strcmp(place->name, name))
			return;
	free(last->name);
	memmove(place + 1, place, (size_t)(last - place) * sizeof(*place));
	*place = (struct near_name){ must_strdup(name), distance };
}

char *near_names_list(const struct near_names *near)
{
	char *list = near->best[0].name ? must_strdup(near->best[0].name) : NULL;

	for (size_t i = 1; i < MAX_NEAR_NAMES && near->best[i].name; i++) {
		bool is_last = i + 1 == MAX_NEAR_NAMES || !near->best[i + 1].name;
		AUTO_FREE char *before = list;

		list = must_asprintf("%s%s%s", before, is_last ? " or " : ", ", near->best[i].name);
	}
	return list;
}
