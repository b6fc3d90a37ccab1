#include "format/call_path.h"

#include "format/text.h"
#include "model/culprit.h"
#include "model/traits.h"

#define TERMINAL_LINES 2
/* Where there is no width, frames are left out beyond this. */
#define PIPED_WIDTH 160
/* An arrow between blanks. */
#define ARROW_WIDTH 3

struct path {
	struct page *page;
	const struct view *view;
	const struct view_sample *sample; /* with only its telling frames */
	const char *root;
	const char **names; /* for each level; NULL where it is left out */
	size_t indent, width, name_width;
	u32 lines;
	u32 culprit;
};

static const struct label *label_at(const struct path *path, u32 level)
{
	return view_label(path->view, path->sample->labels[level]);
}

static enum style style_at(const struct path *path, u32 level)
{
	const struct label *label = label_at(path, level);

	if (!path->names[level] || label->kind == LABEL_MARKER)
		return STYLE_FAINT;
	if (label->kind == LABEL_KERNEL)
		return STYLE_KERNEL;
	return level == path->culprit ? STYLE_STRONG : STYLE_PLAIN;
}

/* Returns how many lines the path takes. One function measures and prints, so the two agree. */
static u32 lay_out(const struct path *path, bool print)
{
	struct page *page = path->page;
	size_t used = 0;
	u32 lines = 1;

	for (u32 level = 0; level < path->sample->depth; level++) {
		const char *name = path->names[level] ?: page->ellipsis;
		size_t width;
		bool wraps;

		if (!path->names[level] && !path->names[level - 1])
			continue;
		width = text_width(name) + (level ? ARROW_WIDTH : 0);
		wraps = level && used + width > path->width;
		lines += wraps;
		used = wraps ? width : used + width;
		if (!print)
			continue;
		if (wraps && page->terminal.columns) {
			page_end_line(page);
			page_move_to(page, path->indent);
		}
		if (level) {
			page_move_to(page, page->column + 1);
			page_put(page, STYLE_FAINT, page->arrow);
			page_move_to(page, page->column + 1);
		}
		page_put(page, style_at(path, level), name);
	}
	return lines;
}

static void show(struct path *path, u32 level)
{
	path->names[level] = page_shorten(
		path->page,
		level ? view_string(path->view, label_at(path, level)->text) : path->root,
		path->name_width);
}

/* Adds @next and moves *@level there. False if it is shown already or does not fit. */
static bool show_next(struct path *path, u32 *level, u32 next)
{
	if (path->names[next])
		return false;
	show(path, next);
	if (lay_out(path, false) > path->lines) {
		path->names[next] = NULL;
		return false;
	}
	*level = next;
	return true;
}

static bool show_caller(struct path *path, u32 *level)
{
	return *level && show_next(path, level, *level - 1);
}

/*
 * The root and the leaf always show, and so does the user function that entered the kernel. The
 * room that is left goes to the callers of those last two, in turn. Where that function has no
 * name, its nearest caller that has one takes its place in this.
 */
static void pick_frames(struct path *path)
{
	u32 leaf = path->sample->depth - 1, entry = leaf;
	bool grew;

	while (entry && (label_at(path, entry)->kind == LABEL_KERNEL ||
			 label_at(path, entry)->kind == LABEL_DELIMITER))
		entry--;
	show(path, 0);
	show(path, entry);
	show(path, leaf);
	if (label_at(path, entry)->unnamed && named_caller_level(path->view, path->sample, entry))
		show_next(path, &entry, named_caller_level(path->view, path->sample, entry));
	do {
		grew = show_caller(path, &entry);
		grew |= show_caller(path, &leaf);
	} while (grew);
}

/*
 * A wait shows its marker, its culprit and what that called. Then come in turn the innermost
 * frames, which tell what it waited for, and the culprit's callers.
 */
static void pick_frames_of_wait(struct path *path)
{
	u32 caller = path->culprit, leaf = path->sample->depth - 1;
	bool grew;

	show(path, 0);
	show(path, path->culprit);
	show(path, leaf);
	show_next(path, &(u32){ 0 }, MIN(path->culprit + 1, leaf));
	do {
		grew = show_caller(path, &leaf);
		grew |= show_caller(path, &caller);
	} while (grew);
}

/* Has @sample use @labels, and returns the level that its culprit then has. */
static u32 keep_telling(const struct view *view, struct view_sample *sample, u32 *labels)
{
	u32 culprit = culprit_level(view, sample), new_culprit = 0;
	u32_vec levels = { 0 };

	find_telling_levels(view, sample, culprit, &levels);
	for (u32 i = 0; i < levels.len; i++) {
		labels[i] = sample->labels[levels.items[i]];
		new_culprit = levels.items[i] == culprit ? i : new_culprit;
	}
	sample->labels = labels;
	sample->depth = sample->own_depth = levels.len;
	vec_deinit(&levels);
	return new_culprit;
}

void call_path_put(struct page *page, const struct view *view, const struct view_sample *whole,
		   const char *root)
{
	AUTO_FREE const char **names = must_calloc(whole->depth, sizeof(*names));
	AUTO_FREE u32 *labels = must_calloc(whole->depth, sizeof(*labels));
	struct view_sample telling = *whole, *sample = &telling;
	struct path path = {
		.page = page,
		.view = view,
		.sample = sample,
		.names = names,
		.indent = page->column,
		.width = PIPED_WIDTH,
		.name_width = PAGE_WIDEST_NAME,
		.lines = 1,
		.root = root,
	};

	path.culprit = keep_telling(view, sample, labels);
	if (page->terminal.columns) {
		path.width = page->width - page->column;
		path.name_width = MAX(path.width / 2, 30) - ARROW_WIDTH;
		path.lines = TERMINAL_LINES;
	}
	if (sample->source->state == STATE_RUNNING)
		pick_frames(&path);
	else
		pick_frames_of_wait(&path);
	lay_out(&path, true);
}
