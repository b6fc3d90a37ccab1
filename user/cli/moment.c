#include "cli/moment.h"

#include <ctype.h>
#include <string.h>

#include "base/clock.h"

#define DIGITS "0123456789"
#define MINUTE 60
#define HOUR   (60 * MINUTE)
#define DAY    (24 * HOUR)
/* Nanoseconds in 63 bits last until the year 2262. */
#define LAST_SECOND (INT64_MAX / NS_PER_S)

static bool accept(const char **text, const char *word)
{
	bool found = !strncasecmp(*text, word, strlen(word));

	*text += found ? strlen(word) : 0;
	return found;
}

/* A failure changes nothing, which strptime() does not promise. */
static bool accept_format(const char **text, const char *format, struct tm *time)
{
	struct tm trial = *time;
	const char *rest = strptime(*text, format, &trial);

	if (rest) {
		*text = rest;
		*time = trial;
	}
	return rest;
}

static u64 accept_fraction(const char **text)
{
	u64 ns = 0;

	if (accept(text, "."))
		for (u64 step = NS_PER_S / 10; isdigit((u8)(**text)); step /= 10)
			ns += step * (u64)(*(*text)++ - '0');
	return ns;
}

static bool accept_seconds(const char **text, long double *seconds)
{
	size_t digits = strspn(*text, DIGITS);

	for (*seconds = 0; isdigit((u8)(**text));)
		*seconds = *seconds * 10 + (*(*text)++ - '0');
	*seconds += (long double)accept_fraction(text) / NS_PER_S;
	return digits;
}

static bool read_timestamp(const char *text, long double *seconds)
{
	return accept(&text, "@") && accept_seconds(&text, seconds) && !*text;
}

/* The unit is required, since a bare number could as well be a year or an hour. */
static bool read_age(const char *text, long double *seconds)
{
	static const struct {
		const char *word;
		double seconds;
	} units[] = {
		{ "ms", 1e-3 },	      { "second", 1 },	 { "sec", 1 },	  { "s", 1 },
		{ "minute", MINUTE }, { "min", MINUTE }, { "m", MINUTE }, { "hour", HOUR },
		{ "h", HOUR },	      { "day", DAY },	 { "d", DAY },	  { "week", 7 * DAY },
		{ "w", 7 * DAY },
	};
	long double count;

	*seconds = 0;
	if (!strcasecmp(text, "now"))
		return true;
	accept(&text, "-");
	while (accept_seconds(&text, &count)) {
		size_t i = 0;

		accept(&text, " ");
		while (!accept(&text, units[i].word))
			if (++i == ARRAY_SIZE(units))
				return false;
		*seconds += count * units[i].seconds;
		if (strlen(units[i].word) > 2)
			accept(&text, "s");
		accept(&text, " ");
		if (!*text || !strcasecmp(text, "ago"))
			return true;
	}
	return false;
}

static bool accept_date(const char **text, struct tm *time)
{
	size_t digits = strspn(*text, DIGITS);

	if (digits == strlen("20261225"))
		return accept_format(text, "%Y%m%d", time);
	return digits == strlen("2026") &&
	       (accept_format(text, "%Y-%m-%d", time) || accept_format(text, "%Y/%m/%d", time));
}

static bool exists(struct tm date)
{
	int day = date.tm_mday;

	timegm(&date);
	return date.tm_mday == day;
}

/* @time starts as the present, in the zone that the text is in. */
static bool read_date_and_time(const char **text, struct tm *time, u64 *fraction_ns)
{
	bool has_date = true;

	time->tm_hour = time->tm_min = time->tm_sec = 0;
	if (accept(text, "yesterday"))
		time->tm_mday--;
	else if (accept_date(text, time))
		has_date = exists(*time);
	else if (!accept(text, "today"))
		has_date = (*text)[strspn(*text, DIGITS)] == ':'; /* today's is implied */
	if (!has_date)
		return false;

	accept(text, "T");
	if (accept_format(text, " %H:%M:%S", time) ||
	    (strspn(*text, DIGITS) == 6 && accept_format(text, "%H%M%S", time)))
		*fraction_ns = accept_fraction(text);
	else
		accept_format(text, " %H:%M", time);
	return true;
}

static bool read_zone(const char *text, long *offset)
{
	struct tm zone = { 0 };
	bool named;

	accept(&text, " ");
	named = accept(&text, "UTC") || accept(&text, "GMT") || accept(&text, "Z");
	if (!accept_format(&text, "%z", &zone) && !named)
		return false;
	*offset = zone.tm_gmtoff;
	return !*text;
}

static bool read_calendar(const char *text, time_t now, long double *seconds)
{
	const char *rest = text;
	u64 fraction_ns = 0;
	struct tm time;
	long offset;

	if (!read_date_and_time(&rest, localtime_r(&now, &time), &fraction_ns))
		return false;
	if (!*rest) {
		time.tm_isdst = -1;
		*seconds = mktime(&time);
	} else if (read_zone(rest, &offset)) {
		/* It may be another day in that zone. */
		now += offset;
		read_date_and_time(&text, gmtime_r(&now, &time), &fraction_ns);
		*seconds = timegm(&time) - offset;
	} else {
		return false;
	}
	*seconds += (long double)fraction_ns / NS_PER_S;
	return true;
}

struct error *parse_moment(const char *option, const char *text, u64 now_ns, u64 *ns)
{
	long double seconds;

	tzset();
	if (read_age(text, &seconds))
		seconds = (long double)now_ns / NS_PER_S - seconds;
	else if (!read_timestamp(text, &seconds) &&
		 !read_calendar(text, (time_t)(now_ns / NS_PER_S), &seconds))
		return error_usage("%s: '%s' is not a time; write one like 10m (ago), 14:30, "
				   "'2026-12-25 14:30' or 2026-12-25T14:30:00+01:00",
				   option, text);
	*ns = (u64)(MIN(MAX(seconds, 0), LAST_SECOND) * NS_PER_S + 0.5L);
	return NULL;
}

struct error *parse_offset(const char *option, const char *text, u64 *ns)
{
	long double seconds;
	const char *rest = text + 1;

	if (!(accept_seconds(&rest, &seconds) && !*rest) &&
	    !(isdigit((u8)text[1]) && !strcasestr(text, "ago") && read_age(text + 1, &seconds)))
		return error_usage("%s: '%s' is not an offset; write one like +2s, +2.4s or +1m30s",
				   option, text);
	*ns = (u64)(MIN(seconds, LAST_SECOND) * NS_PER_S + 0.5L);
	return NULL;
}
