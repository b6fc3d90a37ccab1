#include "parse/perf_text.h"

#include <ctype.h>

#include "parse/readers.h"

/* How far a sample is sought, past a title or perf's own warnings. */
#define LINES_TO_RECOGNISE 20
#define MAX_BARE_NAME	   16

static void advance(struct perf_text *text)
{
	u64 before = text->lines.number;

	if (!lines_next(&text->lines, &text->line))
		text->line = cursor_over("", 0);
	else
		while (text->line.at > text->start && isblank(text->line.at[-1]))
			text->line.at--;
	text->follows_blank_line = text->lines.number > before + 1;
}

static bool has_line(const struct perf_text *text)
{
	return cursor_left(&text->line);
}

static bool sample_goes_on(const struct perf_text *text)
{
	return has_line(text) && !text->follows_blank_line;
}

static bool is_before_frame(struct perf_text text)
{
	advance(&text);
	return sample_goes_on(&text) && perf_is_frame(text.line);
}

/* A thread may be called "#1". */
static bool is_comment(const struct perf_text *text)
{
	struct perf_head head;

	return text_starts_with(text->line, "#") &&
	       (text_starts_with(text->line, "# ") ||
		!(perf_parse_head(text->line, false, &head) || is_before_frame(*text)));
}

/* If no head lacks a number before its time, that is a tid even without its padding. */
static bool is_squeezed(struct perf_text text)
{
	struct perf_head head;

	for (; has_line(&text); advance(&text))
		if (!perf_is_frame(text.line) && !is_comment(&text) &&
		    perf_parse_head(text.line, true, &head) &&
		    (!head.has_tid || head.is_tid_padded))
			return false;
	return true;
}

void perf_text_init(struct perf_text *text, struct cursor bytes)
{
	*text = (struct perf_text){ .start = bytes.at, .lines = { bytes } };
	advance(text);
	text->is_squeezed = is_squeezed(*text);
}

void perf_text_deinit(struct perf_text *text)
{
	vec_deinit(&text->sample.frames);
}

static struct error *quote(struct cursor line, const char *problem)
{
	const size_t most = 40;

	cursor_skip_blanks(&line);
	return error_new("'%.*s%s' %s", (int)MIN(cursor_left(&line), most), line.at,
			 cursor_left(&line) > most ? "..." : "", problem);
}

static struct error *bad_line(struct perf_text *text, const char *problem)
{
	text->error_line = text->lines.number;
	return quote(text->line, problem);
}

static struct error *take_line(struct perf_text *text)
{
	if (memchr(text->line.at, '\0', cursor_left(&text->line)))
		return bad_line(text, "has a zero byte, as after a crash; run perf script again");
	advance(text);
	return NULL;
}

static void take_comment(struct perf_text *text)
{
	struct cursor line = text->line;
	bool is_command = cursor_accept(&line, "# cmdline : ");

	if (cursor_accept(&line, "# hostname : ")) {
		text->host = line;
	} else if (cursor_accept(&line, "# event : name = ")) {
		line = cursor_until(&line, ' ');
		text_drop_ending(&line, ",");
		/* perf adds this one by itself, and it takes no samples. */
		if (!text_starts_with(line, "dummy")) {
			text->lists_several_events |= cursor_left(&text->listed_event);
			text->listed_event = line;
		}
	}
	/* An argument may have several lines, which perf does not mark. */
	do
		advance(text);
	while (is_command && has_line(text) && !text_starts_with(text->line, "# event : ") &&
	       !text_starts_with(text->line, "# ====") && !perf_is_timed_head(text->line));
}

static struct error *take_source(struct perf_text *text, struct perf_frame *frame)
{
	struct perf_head head;

	if (sample_goes_on(text) && !perf_is_frame(text->line) &&
	    !perf_parse_head(text->line, false, &head) && perf_parse_source(text->line, frame))
		TRY(take_line(text));
	return NULL;
}

/* What -F +srccode adds. */
static bool is_source_code(struct cursor line)
{
	return cursor_accept(&line, "|") && isdigit(cursor_u8(&line));
}

static struct error *take_frame(struct perf_text *text, struct cursor source)
{
	u64 number = text->lines.number;
	struct perf_frame frame;

	if (text->sample.frames.len == MAX_INPUT_DEPTH) {
		text->error_line = number;
		return error_new("the stack is deeper than the limit of %d frames; "
				 "shorten it with perf script --max-stack",
				 MAX_INPUT_DEPTH);
	}
	if (!text->knows_dso)
		text->has_dso = perf_mentions_dso(source);
	frame = perf_parse_frame(source, text->has_dso);
	TRY(take_line(text));
	TRY(take_source(text, &frame));
	text->knows_dso |= !frame.is_inlined;
	vec_push(&text->sample.frames, frame);
	if (!text->has_dso || frame.is_inlined || cursor_left(&frame.dso))
		return NULL;
	text->error_line = number;
	return quote(source, "does not end in its DSO; if it is cut short, remove it, "
			     "and else leave the later fields out of perf script -F");
}

static struct error *check_layout(struct perf_text *text, struct perf_layout layout)
{
	if (!text->knows_layout)
		text->layout = layout;
	text->knows_layout = true;
	if (!memcmp(&layout, &text->layout, sizeof(layout)))
		return NULL;
	if (!layout.has_head)
		return bad_line(text, "is a frame outside any sample; remove the blank line above "
				      "it, or run perf script again");
	return bad_line(text, "does not have the fields of the first sample; remove it, "
			      "or run perf script again with one -F for all events");
}

/*
 * With -F comm,ip,sym a head is any short text, and "Warning:" could be an event. Such a line needs
 * frames to vouch for it, or samples like it before.
 */
static bool is_believable(const struct perf_text *text, bool has_fields)
{
	const struct perf_head *head = &text->sample.head;

	if (!has_fields && cursor_left(&text->line) > MAX_BARE_NAME)
		return false;
	if (text->knows_layout)
		return has_fields || !text->layout.has_fields;
	return head->has_time || head->has_tid || cursor_left(&head->frame) ||
	       cursor_left(&head->side_band) || is_before_frame(*text);
}

static struct error *take_head(struct perf_text *text)
{
	struct perf_head *head = &text->sample.head;
	bool has_head = !perf_is_frame(text->line);
	bool is_bare_name = text->knows_layout && !text->layout.has_fields &&
			    cursor_left(&text->line) <= MAX_BARE_NAME;
	bool has_fields =
		has_head && !is_bare_name && perf_parse_head(text->line, text->is_squeezed, head);

	if (!has_fields)
		*head = (struct perf_head){ .comm = has_head ? text->line : cursor_over("", 0) };
	if (has_head && !is_believable(text, has_fields))
		return bad_line(text, "is no sample or frame of perf script; remove it, "
				      "or run perf script again with its default fields");
	if (cursor_left(&head->side_band)) {
		/* A record of namespaces has several lines. */
		do
			TRY(take_line(text));
		while (sample_goes_on(text) && text_starts_with(text->line, "\t\t"));
		return NULL;
	}
	TRY(check_layout(text, (struct perf_layout){ has_head, has_fields, head->has_time,
						     cursor_left(&head->event) }));
	/* Before a call graph, what looks like a frame is the address of data. */
	if (cursor_left(&head->frame) && !is_before_frame(*text))
		return take_frame(text, head->frame);
	text->sample.has_call_graph = true;
	return has_head ? take_line(text) : take_frame(text, text->line);
}

struct error *perf_text_next(struct perf_text *text, bool *found)
{
	struct perf_sample *sample = &text->sample;

	while (is_comment(text) || (text->knows_layout && is_source_code(text->line)))
		take_comment(text);
	*found = has_line(text);
	if (!*found)
		return NULL;
	sample->frames.len = 0;
	sample->has_call_graph = false;
	sample->line_number = text->lines.number;
	TRY(take_head(text));
	while (sample->has_call_graph && sample_goes_on(text) && perf_is_frame(text->line))
		TRY(take_frame(text, text->line));
	return NULL;
}

/* With few fields, a line is like much other text, and so counts only at the very start. */
static bool is_telling(struct cursor line, bool is_at_start)
{
	struct perf_head head;

	if (perf_is_frame(line))
		return is_at_start || perf_mentions_dso(line);
	if (!perf_parse_head(line, false, &head))
		return false;
	return head.has_time || (is_at_start && (cursor_left(&head.frame) ||
						 (head.has_tid && cursor_left(&head.event))));
}

bool resembles_perf_script(struct cursor bytes)
{
	struct perf_text text = { .start = bytes.at, .lines = { bytes } };

	advance(&text);
	for (int count = 0; count < LINES_TO_RECOGNISE && has_line(&text); count++) {
		while (is_comment(&text))
			take_comment(&text);
		if (is_telling(text.line, count < 2))
			return true;
		advance(&text);
	}
	return false;
}
