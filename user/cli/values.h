/* The values that options take. Failures are wrong usage, and name @option. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* "10", "1.5", "500ms", "2m", "1h". Above zero, and small enough to add to any clock. */
struct error *parse_time(const char *option, const char *text, u64 *ns);

/* Bytes: "4096", "500K", "64M", "1.5G", "2GiB". Each step is 1024. Above zero. */
struct error *parse_size(const char *option, const char *text, u64 *bytes);

/* Decimal, from @lowest to @highest. */
struct error *parse_number(const char *option, const char *text, u32 lowest, u32 highest,
			   u32 *number);

/*
 * These add to @list, and leave it sorted and free of repeats. Commas separate the items, and so
 * does white space, for the sake of "$(pgrep NAME)".
 */
struct error *parse_id_list(const char *option, const char *text, u32_vec *list);
/* "0-3,8" */
struct error *parse_cpu_list(const char *option, const char *text, u32_vec *list);

/* For an option that takes any text but the empty one, and cannot repeat. */
struct error *set_text_once(const char *option, const char *text, const char **setting);
