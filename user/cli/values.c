#include "cli/values.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/cursor.h"

#define NS_PER_DAY   (NS_PER_S * 24 * 3600)
#define LONGEST_DAYS 36500
#define DIGITS	     "0123456789"
/* Far above any kernel's limit. It only keeps a mistyped range from filling the memory. */
#define HIGHEST_CPU 999999

static u64 unit_ns(const char *suffix)
{
	static const struct {
		const char *suffix;
		u64 ns;
	} units[] = {
		{ "", NS_PER_S },    { "us", NS_PER_US },    { "ms", NS_PER_MS },
		{ "s", NS_PER_S },   { "m", 60 * NS_PER_S }, { "h", 3600 * NS_PER_S },
		{ "d", NS_PER_DAY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(suffix, units[i].suffix))
			return units[i].ns;
	}
	return 0;
}

struct error *parse_time(const char *option, const char *text, u64 *ns)
{
	/* strtold() alone would also take signs, exponents, hex and "inf". */
	size_t whole = strspn(text, DIGITS), point = text[whole] == '.';
	size_t decimals = strspn(text + whole + point, DIGITS);
	u64 unit = unit_ns(text + whole + point + decimals);
	long double value = strtold(text, NULL) * unit + 0.5L;

	if (!unit || whole + decimals == 0)
		return error_usage(
			"%s: '%s' is not a time; write one like 10, 1.5, 500ms, 2m or 1h", option,
			text);
	if (value < 1)
		return error_usage("%s: '%s' is no time at all; give one above zero", option, text);
	if (value > LONGEST_DAYS * NS_PER_DAY)
		return error_usage("%s: '%s' is too long; give less than %u days", option, text,
				   LONGEST_DAYS);
	*ns = (u64)value;
	return NULL;
}

struct error *parse_number(const char *option, const char *text, u32 lowest, u32 highest,
			   u32 *number)
{
	struct cursor digits = cursor_over(text, strlen(text));
	u64 value = cursor_number(&digits, 10);

	if (digits.failed || cursor_left(&digits) || value < lowest || value > highest)
		return error_usage("%s: '%s' is not valid; give a whole number from %u to %u",
				   option, text, lowest, highest);
	*number = (u32)value;
	return NULL;
}

static int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static void sort_unique(u32_vec *list)
{
	size_t kept = 0;

	vec_sort(list, compare_u32);
	vec_for_each(item, list) {
		if (!kept || *item != list->items[kept - 1])
			list->items[kept++] = *item;
	}
	list->len = kept;
}

static void skip_space(struct cursor *text)
{
	do
		cursor_skip_blanks(text);
	while (cursor_accept(text, "\n"));
}

static bool read_list(const char *string, u32 lowest, u32 highest, bool ranges, u32_vec *list)
{
	struct cursor text = cursor_over(string, strlen(string));

	do {
		u64 first, last;

		skip_space(&text);
		first = cursor_number(&text, 10);
		last = ranges && cursor_accept(&text, "-") ? cursor_number(&text, 10) : first;
		if (text.failed || first < lowest || first > last || last > highest)
			return false;
		while (first <= last)
			vec_push(list, (u32)first++);
		skip_space(&text);
	} while (cursor_accept(&text, ",") || cursor_left(&text));
	sort_unique(list);
	return true;
}

struct error *parse_id_list(const char *option, const char *text, u32_vec *list)
{
	if (read_list(text, 1, INT32_MAX, false, list))
		return NULL;
	return error_usage("%s: '%s' is not a list of ids; give numbers above 0, like 4242,4250",
			   option, text);
}

struct error *parse_cpu_list(const char *option, const char *text, u32_vec *list)
{
	if (read_list(text, 0, HIGHEST_CPU, true, list))
		return NULL;
	return error_usage("%s: '%s' is not a list of CPUs; write one like 0-3,8", option, text);
}

struct error *parse_size(const char *option, const char *text, u64 *bytes)
{
	static const char units[] = "KMGT";
	size_t digits = strspn(text, "0123456789.");
	const char *unit =
		text[digits] ? strchr(units, toupper((unsigned char)text[digits])) : NULL;
	const char *rest = text + digits + (unit != NULL);
	char *end;
	double size = strtod(text, &end) * (double)(1ULL << (unit ? 10 * (unit - units + 1) : 0));

	if (!digits || end != text + digits || size < 1 || size > 0x1p62 ||
	    (*rest && strcasecmp(rest, "B") != 0 && !(unit && !strcasecmp(rest, "iB"))))
		return error_usage("%s: '%s' is not a size; write it like 500K, 64M or 1.5G",
				   option, text);
	*bytes = (u64)size;
	return NULL;
}

struct error *set_text_once(const char *option, const char *text, const char **setting)
{
	if (!*text)
		return error_usage("%s is empty; give it a value, or leave it out", option);
	if (*setting)
		return error_usage("%s is given twice; give it once", option);
	*setting = text;
	return NULL;
}
