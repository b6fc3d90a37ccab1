/* Picks, among the names that exist, those that someone who asked for another may have meant. */
#pragma once

#include "base/compiler.h"

#define MAX_NEAR_NAMES 3

/* Start with { wanted }. */
struct near_names {
	const char *wanted;
	struct near_name {
		char *name;
		size_t distance;
	} best[MAX_NEAR_NAMES]; /* nearest first */
};

void near_names_deinit(struct near_names *near);
void near_names_offer(struct near_names *near, const char *name);
/* "a, b or c", for the caller to free. NULL if nothing was near. */
char *near_names_list(const struct near_names *near);
