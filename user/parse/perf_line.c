#include "parse/perf_line.h"

#include <ctype.h>

#include "base/clock.h"

/* The least that perf pads each to, with the blank before it. */
#define ID_WIDTH      6
#define PERIOD_WIDTH  11
#define ADDRESS_WIDTH 17

#define COMM_WIDTH 16
/* The kernel's 15 bytes may have grown in a change of encoding. */
#define MAX_COMM_LENGTH 45

#define INLINED " (inlined)"

/* How a line is tried. Before a time there is no period, so an id may have any padding. */
struct attempt {
	bool needs_time;
	size_t least_id_width, most_id_width;
};

struct word {
	struct cursor text;
	size_t width;	    /* with the blanks before it */
	struct cursor rest; /* of the line */
};

static struct word first_word(struct cursor line)
{
	const u8 *start = line.at, *end;

	cursor_skip_blanks(&line);
	for (end = line.at; end < line.end && !isblank(*end);)
		end++;
	return (struct word){ { line.at, end }, (size_t)(end - start), { end, line.end } };
}

static bool is_used_up(const struct cursor *text)
{
	return !text->failed && !cursor_left(text);
}

static bool parse_number(struct cursor text, unsigned int base, u64 *number)
{
	*number = cursor_number(&text, base);
	return is_used_up(&text);
}

static bool is_address(const struct word *word)
{
	u64 address;

	return word->width >= ADDRESS_WIDTH && parse_number(word->text, 16, &address);
}

/* In @pattern, 0 stands for any digit. */
static bool starts_like(struct cursor text, const char *pattern)
{
	for (; *pattern; pattern++) {
		u8 byte = cursor_u8(&text);

		if (*pattern == '0' ? !isdigit(byte) : byte != (u8)*pattern)
			return false;
	}
	return true;
}

/* A task that has all but gone has the id -1. */
static u32 take_id(struct cursor *text)
{
	u64 id = cursor_accept(text, "-1") ? 0 : cursor_number(text, 10);

	text->failed |= id > INT32_MAX;
	return (u32)id;
}

static bool parse_ids(struct word word, const struct attempt *attempt, struct perf_head *head)
{
	u32 first = take_id(&word.text);
	size_t width = word.width - cursor_left(&word.text);
	bool has_pid = cursor_accept(&word.text, "/");
	u32 tid = has_pid ? take_id(&word.text) : first;

	if (!is_used_up(&word.text) || width < attempt->least_id_width ||
	    width > attempt->most_id_width)
		return false;
	head->pid = first;
	head->tid = tid;
	head->has_pid = has_pid;
	head->is_tid_padded = width >= ID_WIDTH;
	return head->has_tid = true;
}

static bool is_cpu(struct cursor text)
{
	return (starts_like(text, "[000") || starts_like(text, "[-01")) && text.end[-1] == ']';
}

/* The letters of -F +misc. */
static bool is_mode(struct cursor text)
{
	for (const u8 *letter = text.at; letter < text.end; letter++)
		if (!strchr("KUHGgMESp", *letter))
			return false;
	return cursor_left(&text);
}

static bool parse_time(struct cursor text, u64 *time_ns)
{
	u64 seconds = cursor_number(&text, 10), fraction;
	size_t digits;

	cursor_expect(&text, ".");
	digits = cursor_left(&text) - 1;
	fraction = cursor_number(&text, 10);
	cursor_expect(&text, ":");
	if (!is_used_up(&text) || (digits != 6 && digits != 9) || seconds >= INT64_MAX / NS_PER_S)
		return false;
	*time_ns = seconds * NS_PER_S + fraction * (digits == 6 ? NS_PER_US : 1);
	return true;
}

static bool is_event(struct cursor text)
{
	return cursor_left(&text) > 1 && text.end[-1] == ':' &&
	       !text_starts_with(text, "PERF_RECORD_") && !parse_time(text, &(u64){ 0 });
}

static bool is_period(struct word word, const struct perf_head *head)
{
	bool is_before_event;

	if (!parse_number(word.text, 10, &(u64){ 0 }))
		return false;
	is_before_event = is_event(first_word(word.rest).text);
	if (word.width < PERIOD_WIDTH)
		return is_before_event && head->has_time;
	/* The padding of a tid comes after it, and so adds to ours. */
	return is_before_event || word.width < ADDRESS_WIDTH;
}

static void skip(struct word *word)
{
	*word = first_word(word->rest);
}

/* Reads the fields from the ids to the event, as far as they are there. Returns the next word. */
static struct word read_fields(struct word word, const struct attempt *attempt,
			       struct perf_head *head)
{
	if (parse_ids(word, attempt, head))
		skip(&word);
	head->has_cpu = is_cpu(word.text);
	if (head->has_cpu)
		skip(&word);
	if ((head->has_tid || head->has_cpu) && is_mode(word.text))
		skip(&word);
	if (starts_like(word.text, "0000-00-00") && starts_like(word.rest, " 00:00:00"))
		word = first_word(first_word(word.rest).rest);
	head->has_time = parse_time(word.text, &head->time_ns);
	if (head->has_time)
		skip(&word);
	head->has_period = is_period(word, head);
	if (head->has_period) {
		head->period = cursor_number(&word.text, 10);
		skip(&word);
	}
	if (is_event(word.text)) {
		head->event = (struct cursor){ word.text.at, word.text.end - 1 };
		skip(&word);
	}
	return word;
}

/* The last address that has a name, for that of the data may come before it. */
static struct cursor find_frame(struct word word)
{
	struct cursor tail = { word.text.at, word.rest.end };
	struct cursor frame = is_address(&word) ? tail : cursor_over("", 0);

	/* A payload may have addresses too, and only a DSO tells ours from those. */
	if (!is_address(&word) && !(perf_mentions_dso(tail) && tail.end[-1] == ')'))
		return frame;
	for (; cursor_left(&word.rest); skip(&word))
		if (is_address(&word))
			frame = (struct cursor){ word.text.at, tail.end };
	return frame;
}

/* Any text may be a payload, so a name like "tmux: server" must not pass for an event. */
static bool may_have_payload(const struct perf_head *head)
{
	return cursor_left(&head->event) && (head->has_tid || head->has_cpu || head->has_time ||
					     head->has_period || text_contains(head->event, ":"));
}

static bool parse_after_comm(struct cursor line, const struct attempt *attempt,
			     struct perf_head *head)
{
	struct word first = first_word(line), next;

	/* No blank comes before the first field of a line. */
	first.width += !cursor_left(&head->comm) && first.width < COMM_WIDTH;
	next = read_fields(first, attempt, head);
	if (attempt->needs_time && !head->has_time)
		return false;
	if (cursor_accept(&next.text, "PERF_RECORD_")) {
		head->side_band = (struct cursor){ next.text.at, line.end };
		return cursor_left(&head->side_band);
	}
	if (cursor_left(&next.text) && !is_address(&next) && !may_have_payload(head))
		return false;
	head->frame = find_frame(next);
	return true;
}

/* The name is the fewest words that leave a line of fields. */
static bool split_head(struct cursor line, struct attempt attempt, struct perf_head *head)
{
	struct word first = first_word(line);
	struct cursor comm = { first.text.at, first.text.at };

	/* Without a call graph, names are padded too, and may be all digits. */
	if (first.width == COMM_WIDTH) {
		comm = first.text;
		line = first.rest;
	}
	while (cursor_left(&line) && cursor_left(&comm) <= MAX_COMM_LENGTH) {
		*head = (struct perf_head){ comm };
		if (parse_after_comm(line, &attempt, head))
			return true;
		line = first_word(line).rest;
		comm.end = line.at;
	}
	return false;
}

bool perf_parse_head(struct cursor line, bool is_squeezed, struct perf_head *head)
{
	/* Of all fields, the time is the one that no name looks like. */
	return split_head(line, (struct attempt){ true, is_squeezed ? 0 : ID_WIDTH, SIZE_MAX },
			  head) ||
	       split_head(line, (struct attempt){ false, ID_WIDTH, PERIOD_WIDTH - 1 }, head);
}

bool perf_is_timed_head(struct cursor line)
{
	struct perf_head head;

	return split_head(line, (struct attempt){ true, ID_WIDTH, SIZE_MAX }, &head);
}

bool perf_is_frame(struct cursor line)
{
	struct word word = first_word(line);

	if (!parse_number(word.text, 16, &(u64){ 0 }))
		return false;
	/* The tab may have become spaces, but a thread with an empty name has those too. */
	return text_starts_with(line, "\t") ||
	       (word.width > ADDRESS_WIDTH && !perf_is_timed_head(line));
}

bool perf_mentions_dso(struct cursor frame)
{
	return text_contains(frame, " (/") || text_contains(frame, " ([");
}

/* Symbols and paths may both have brackets: "f(int (*)()) (/opt/app (deleted))". */
static void take_dso(struct perf_frame *frame)
{
	struct cursor text = frame->symbol;
	s64 depth = 1;

	if (!text_drop_ending(&text, ")"))
		return;
	for (const u8 *at = text.end; --at > text.at;) {
		depth += (*at == ')') - (*at == '(');
		if (*at == '(' && at[-1] == ' ' && (at[1] == '/' || !depth)) {
			frame->symbol.end = at - 1;
			frame->dso = (struct cursor){ at + 1, text.end };
			text_drop_ending(&frame->dso, " (deleted)");
			return;
		}
	}
}

static void drop_offset(struct cursor *symbol)
{
	struct cursor rest = *symbol;

	while (cursor_left(&rest) && isxdigit(rest.end[-1]))
		rest.end--;
	if (rest.end != symbol->end && text_drop_ending(&rest, "+0x"))
		*symbol = rest;
}

struct perf_frame perf_parse_frame(struct cursor text, bool has_dso)
{
	struct word word = first_word(text);
	struct perf_frame frame = { cursor_number(&word.text, 16), word.rest };

	frame.is_inlined = text_drop_ending(&frame.symbol, INLINED);
	if (has_dso && !frame.is_inlined)
		take_dso(&frame);
	cursor_skip_blanks(&frame.symbol);
	drop_offset(&frame.symbol);
	return frame;
}

/* Where perf knows no line, it prints "??:0" or "libc.so.6[1a30]". */
bool perf_parse_source(struct cursor line, struct perf_frame *frame)
{
	const u8 *colon;
	u64 number;

	if (!cursor_accept(&line, "  ") || text_starts_with(line, " "))
		return false;
	frame->is_inlined |= text_drop_ending(&line, INLINED);
	colon = memrchr(line.at, ':', cursor_left(&line));
	if (colon &&
	    parse_number(first_word((struct cursor){ colon + 1, line.end }).text, 10, &number) &&
	    number && number <= INT32_MAX) {
		frame->file = (struct cursor){ line.at, colon };
		frame->line = (u32)number;
	}
	return true;
}
