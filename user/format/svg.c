/*
 * A flame graph that is only a picture: no script, and nothing to fetch. It brings its own
 * background, so it reads on any page.
 *
 * In a comparison a frame is as wide as both sides together. Unlike either side alone, that
 * leaves room for the code that was added and for the code that was removed.
 */
#include <math.h>

#include "base/clock.h"
#include "base/hash.h"
#include "format/diff_text.h"
#include "format/figures.h"
#include "format/format.h"
#include "format/text.h"
#include "model/flame.h"

/* In pixels. The font is monospaced, so that what fits can be known without it. */
#define WIDTH	     1200
#define MARGIN	     16
#define GRAPH_WIDTH  (WIDTH - 2 * MARGIN)
#define ROW_HEIGHT   18
#define LINE_HEIGHT  20
#define CELL_WIDTH   6.7
#define TEXT_PADDING 4
#define THINNEST     1.0

/* These bound the size of the file, whatever the profile. */
#define MOST_FRAMES    4000
#define MOST_ROWS      200
#define WIDEST_TOOLTIP 200

/* Towers thinner than this do not make the picture taller than the usual rows. */
#define THINNEST_TOWER 10
#define USUAL_ROWS     32

#define WIDEST_TITLE 110
#define WIDEST_LINE  160
#define FEWEST_CELLS 3
#define SHADES	     4

enum paint {
	PAINT_USER,
	PAINT_INLINED,
	PAINT_KERNEL,
	PAINT_JIT,
	PAINT_SCRIPT,
	PAINT_BLOCKED,
	PAINT_ROOT,
	PAINT_FLAW,
	PAINT_NEW,
	PAINT_GROWN,
	PAINT_SAME,
	PAINT_SHRUNK,
	PAINT_GONE,
	PAINT_MERGED,
	PAINTS,
};

/* All are light enough for dark text. A paint with one shade has only the first. */
static const struct {
	const char *legend;
	u32 shades[SHADES];
} paints[PAINTS] = {
	[PAINT_USER] = { "user", { 0xf9b872, 0xf7a862, 0xfbc784, 0xf59c66 } },
	[PAINT_INLINED] = { "inlined", { 0xfce7a2, 0xfadf8c, 0xfdecb4, 0xf8e197 } },
	[PAINT_KERNEL] = { "kernel", { 0xc5b0f2, 0xb8a1ed, 0xd0bff5, 0xc3a5e8 } },
	[PAINT_JIT] = { "JIT", { 0x97d9a0, 0x86d094, 0xa9e0ae, 0x8dd6ac } },
	[PAINT_SCRIPT] = { "script", { 0xc6e07a, 0xbbd968, 0xd0e68e, 0xb3dc7c } },
	[PAINT_BLOCKED] = { "blocked", { 0x93c5f0 } },
	[PAINT_ROOT] = { "process", { 0xc6ced8 } },
	[PAINT_FLAW] = { "lost or incomplete", { 0xf2a3b3 } },
	[PAINT_NEW] = { "new", { 0xf2665c } },
	[PAINT_GROWN] = { "grew", { 0xfad2cd, 0xf8b7b0, 0xf69c93, 0xf48278 } },
	[PAINT_SAME] = { "no clear change", { 0xdde1e6 } },
	[PAINT_SHRUNK] = { "shrank", { 0xcde2fa, 0xb1d1f7, 0x95c0f4, 0x7ab0f1 } },
	[PAINT_GONE] = { "removed", { 0x5a9cee } },
	[PAINT_MERGED] = { "not drawn", { 0xa9b1bb } },
};

static const char style[] =
	"<style>\n"
	"text{font:11px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1b1f24}\n"
	".page{fill:#fff;stroke:#d0d7de}\n"
	".title,.note{font:13px system-ui,'Segoe UI',Helvetica,Arial,sans-serif;fill:#57606a}\n"
	".title{font-size:17px;font-weight:600;fill:#1b1f24}\n"
	"g:hover{opacity:.8}\n"
	"@media(prefers-color-scheme:dark){.page{fill:#0d1117;stroke:#30363d}"
	".title{fill:#e6edf3}.note{fill:#9aa4af}}\n"
	"</style>\n";

/* What the picture needs to know of a node of the flame. */
struct place {
	double x, next_x; /* its own left edge, and that of its next child */
	double merged_width;
	u64 blocked;
	u32 merged; /* how many of its children are not drawn */
	bool drawn;
};

struct picture {
	struct view *views;
	const struct comparison *comparison; /* NULL for a single profile */
	struct flame flame;
	struct page page; /* for its stream and its strings */
	struct place *places;
	double pixels[SIDES]; /* for each unit of a column */
	u32 rows, most_rows;
	int bottom;
	bool used[PAINTS];
};

static double width_of(const struct picture *picture, u32 node)
{
	double width = 0;

	for (size_t column = 0; column < picture->flame.columns; column++)
		width += (double)flame_total(&picture->flame, node, column) *
			 picture->pixels[column];
	return width;
}

static void fit_to_width(struct picture *picture)
{
	double width;

	for (enum side side = BEFORE; side < SIDES; side++)
		picture->pixels[side] = picture->comparison ? picture->comparison->scale[side] : 1;
	width = width_of(picture, FLAME_TOP);
	for (enum side side = BEFORE; width > 0 && side < SIDES; side++)
		picture->pixels[side] *= GRAPH_WIDTH / width;
}

static void limit_rows(struct picture *picture)
{
	picture->most_rows = USUAL_ROWS;
	for (u32 node = 0; node < picture->flame.nodes.len; node++) {
		u32 rows = picture->flame.nodes.items[node].depth + 1;

		if (rows <= MOST_ROWS && width_of(picture, node) >= THINNEST_TOWER)
			picture->most_rows = MAX(picture->most_rows, rows);
	}
}

static bool fits(const struct picture *picture, u32 node, double thinnest)
{
	return picture->flame.nodes.items[node].depth < picture->most_rows &&
	       width_of(picture, node) >= thinnest;
}

static double choose_thinnest(const struct picture *picture)
{
	double thinnest = THINNEST;

	for (;; thinnest *= 1.5) {
		size_t count = 0;

		for (u32 node = 0; node < picture->flame.nodes.len; node++)
			count += fits(picture, node, thinnest);
		if (count <= MOST_FRAMES)
			return thinnest;
	}
}

/* The children that are not drawn become one box, to the right of those that are. */
static void place_nodes(struct picture *picture)
{
	double thinnest = choose_thinnest(picture);

	picture->places[FLAME_TOP] = (struct place){ MARGIN, MARGIN, .drawn = true };
	picture->rows = 1;
	for (u32 node = FLAME_TOP + 1; node < picture->flame.nodes.len; node++) {
		const struct flame_node *entry = &picture->flame.nodes.items[node];
		struct place *parent = &picture->places[entry->parent];

		if (!parent->drawn)
			continue;
		picture->rows = MAX(picture->rows, entry->depth + 1);
		if (fits(picture, node, thinnest)) {
			picture->places[node] =
				(struct place){ parent->next_x, parent->next_x, .drawn = true };
			parent->next_x += width_of(picture, node);
		} else {
			parent->merged++;
			parent->merged_width += width_of(picture, node);
		}
	}
}

static const struct flame_frame *frame_of(const struct picture *picture, u32 node)
{
	return flame_frame(&picture->flame, picture->flame.nodes.items[node].frame);
}

static const char *name_of(const struct picture *picture, u32 node)
{
	return node == FLAME_TOP ? "all"
				 : flame_string(&picture->flame, frame_of(picture, node)->text);
}

static bool marks_blocked_time(const struct picture *picture, u32 node)
{
	const char *name = name_of(picture, node);

	return frame_of(picture, node)->kind == LABEL_MARKER &&
	       (!strcmp(name, SLEEPING_NAME) || !strcmp(name, PREEMPTED_NAME));
}

static void sum_blocked_time(struct picture *picture)
{
	for (u32 node = (u32)picture->flame.nodes.len - 1; node > FLAME_TOP; node--) {
		struct place *place = &picture->places[node];

		if (marks_blocked_time(picture, node))
			place->blocked = flame_total(&picture->flame, node, 0);
		picture->places[picture->flame.nodes.items[node].parent].blocked += place->blocked;
	}
}

static u32 use_paint(struct picture *picture, enum paint paint, size_t shade)
{
	picture->used[paint] = true;
	return paints[paint].shades[shade] ?: paints[paint].shades[0];
}

/* A name has the same shade in every picture. */
static u32 colour_by_kind(struct picture *picture, u32 node)
{
	static const enum paint by_kind[] = {
		[LABEL_USER] = PAINT_USER,   [LABEL_KERNEL] = PAINT_KERNEL,
		[LABEL_JIT] = PAINT_JIT,     [LABEL_ROOT] = PAINT_ROOT,
		[LABEL_MARKER] = PAINT_FLAW, [LABEL_DELIMITER] = PAINT_ROOT,
		[LABEL_LOST] = PAINT_FLAW,   [LABEL_WAKER] = PAINT_BLOCKED,
	};
	const char *name = name_of(picture, node);
	enum paint paint = PAINT_ROOT;

	if (node != FLAME_TOP && marks_blocked_time(picture, node))
		paint = PAINT_BLOCKED;
	else if (node != FLAME_TOP && frame_of(picture, node)->language)
		paint = PAINT_SCRIPT;
	else if (node != FLAME_TOP)
		paint = frame_of(picture, node)->inlined ? PAINT_INLINED
							 : by_kind[frame_of(picture, node)->kind];
	return use_paint(picture, paint, XXH3_64bits(name, strlen(name)) % SHADES);
}

static const u64 *sides_of(const struct picture *picture, u32 node)
{
	return &picture->flame.totals[(size_t)node * SIDES];
}

static u32 colour_by_change(struct picture *picture, u32 node)
{
	static const double shade_starts[SHADES] = { 1.02, 1.15, 1.4, 2 };
	const u64 *values = sides_of(picture, node);
	double before = comparison_scaled(picture->comparison, BEFORE, values[BEFORE]);
	double after = comparison_scaled(picture->comparison, AFTER, values[AFTER]);
	size_t shades = 0;

	if (comparison_is_noise(picture->comparison, values))
		return use_paint(picture, PAINT_SAME, 0);
	if (!values[BEFORE] || !values[AFTER])
		return use_paint(picture, values[BEFORE] ? PAINT_GONE : PAINT_NEW, 0);
	while (shades < SHADES && fmax(before, after) >= shade_starts[shades] * fmin(before, after))
		shades++;
	if (!shades)
		return use_paint(picture, PAINT_SAME, 0);
	return use_paint(picture, after > before ? PAINT_GROWN : PAINT_SHRUNK, shades - 1);
}

/* Takes clean text. XML also forbids the last two characters of the basic plane. */
static void put_escaped(FILE *out, const char *text)
{
	while (*text) {
		const char *start = text;
		u32 character = text_decode(&text);

		if (character == '<' || character == '>' || character == '&')
			fputs(character == '<' ? "&lt;" : character == '>' ? "&gt;" : "&amp;", out);
		else if (character == 0xfffe || character == 0xffff)
			fputc('?', out);
		else
			fwrite(start, 1, (size_t)(text - start), out);
	}
}

static const char *values_text(struct picture *picture, u32 node)
{
	const struct comparison *comparison = picture->comparison;
	u64 total = flame_total(&picture->flame, node, 0), blocked = picture->places[node].blocked;
	struct page *page = &picture->page;
	const char *text;

	if (comparison) {
		const u64 *values = sides_of(picture, node);

		return page_format(page, "%s before, %s after (%s)",
				   diff_scaled(page, comparison, BEFORE, values[BEFORE]),
				   diff_scaled(page, comparison, AFTER, values[AFTER]),
				   diff_ratio(page, comparison, values));
	}
	text = page_format(page, "%s, %s", figure_amount(page, picture->views, total),
			   figure_percent(page, total, flame_total(&picture->flame, FLAME_TOP, 0)));
	if (!blocked)
		return text;
	return page_format(page, "%s; %s of it blocked", text,
			   figure_percent(page, blocked, total));
}

static void put_tooltip(struct picture *picture, u32 node)
{
	struct page *page = &picture->page;

	fputs("<title>", page->out);
	put_escaped(page->out, page_shorten(page, name_of(picture, node), WIDEST_TOOLTIP));
	fputc('\n', page->out);
	put_escaped(page->out, page_shorten(page, values_text(picture, node), WIDEST_TOOLTIP));
	if (node != FLAME_TOP && frame_of(picture, node)->module) {
		const char *module = flame_string(&picture->flame, frame_of(picture, node)->module);

		fputs(frame_of(picture, node)->inlined ? "\ninlined, in " : "\n", page->out);
		put_escaped(page->out, page_shorten(page, module, WIDEST_TOOLTIP));
	}
	fputs("</title>", page->out);
}

static void put_box(FILE *out, double x, int y, double width, u32 colour)
{
	fprintf(out,
		"<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>",
		x, y, width - fmin(1, width / 4), ROW_HEIGHT - 1, colour);
}

/* In a narrow box, the start of a name says more than scraps of both its ends. */
static const char *fitted_name(struct page *page, const char *name, size_t cells)
{
	const size_t fewest_for_both_ends = 24;
	const char *text = page_shorten(page, name, MAX(cells, WIDEST_TOOLTIP));

	if (cells >= fewest_for_both_ends || text_width(text) <= cells)
		return page_shorten(page, text, cells);
	return page_format(page, "%.*s%s", (int)text_prefix(text, cells - 1), text, page->ellipsis);
}

static int top_of_row(const struct picture *picture, u32 row)
{
	return picture->bottom - (int)(row + 1) * ROW_HEIGHT;
}

static void put_frame(struct picture *picture, u32 node)
{
	const struct place *place = &picture->places[node];
	double width = width_of(picture, node), cells = (width - 2 * TEXT_PADDING) / CELL_WIDTH;
	double blocked = (double)place->blocked * picture->pixels[0];
	int y = top_of_row(picture, picture->flame.nodes.items[node].depth);
	FILE *out = picture->page.out;

	fputs("<g>", out);
	put_tooltip(picture, node);
	if (blocked < width)
		put_box(out, place->x, y, width,
			picture->comparison ? colour_by_change(picture, node)
					    : colour_by_kind(picture, node));
	if (place->blocked)
		put_box(out, place->x + width - blocked, y, blocked,
			use_paint(picture, PAINT_BLOCKED, 0));
	if (cells >= FEWEST_CELLS) {
		fprintf(out, "<text x=\"%.1f\" y=\"%d\">", place->x + TEXT_PADDING,
			y + ROW_HEIGHT - 6);
		put_escaped(out,
			    fitted_name(&picture->page, name_of(picture, node), (size_t)cells));
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void put_merged_children(struct picture *picture, u32 node)
{
	const struct place *place = &picture->places[node];
	FILE *out = picture->page.out;

	fprintf(out, "<g><title>%u more, not drawn\n%.1f%% of the width</title>", place->merged,
		100 * place->merged_width / GRAPH_WIDTH);
	put_box(out, place->next_x, top_of_row(picture, picture->flame.nodes.items[node].depth + 1),
		place->merged_width, use_paint(picture, PAINT_MERGED, 0));
	fputs("</g>\n", out);
}

static void put_text(struct picture *picture, const char *class, int x, int y, const char *text)
{
	fprintf(picture->page.out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, x, y);
	put_escaped(picture->page.out, text);
	fputs("</text>\n", picture->page.out);
}

static void put_legend(struct picture *picture, int y)
{
	const int swatch = 12, letter = 7, gap = 18;
	int x = MARGIN;

	for (enum paint paint = 0; paint < PAINTS; paint++) {
		if (!picture->used[paint])
			continue;
		fprintf(picture->page.out,
			"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" "
			"fill=\"#%06x\"/>",
			x, y - swatch + 1, swatch, swatch, use_paint(picture, paint, 1));
		x += swatch + swatch / 2;
		put_text(picture, "note", x, y, paints[paint].legend);
		x += (int)strlen(paints[paint].legend) * letter + gap;
	}
}

/* @header is a title and then notes. */
static void draw(struct picture *picture, const char *const *header, int lines)
{
	int top = MARGIN + lines * LINE_HEIGHT + MARGIN, height;
	struct page *page = &picture->page;

	picture->bottom = top + (int)picture->rows * ROW_HEIGHT;
	height = picture->bottom + LINE_HEIGHT + MARGIN + 4;
	fprintf(page->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\">\n%s"
		"<rect class=\"page\" x=\".5\" y=\".5\" width=\"%d\" height=\"%d\" rx=\"6\" "
		"fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height, style, WIDTH - 1, height - 1);
	for (int i = 0; i < lines; i++)
		put_text(picture, i ? "note" : "title", MARGIN, 2 * MARGIN + i * LINE_HEIGHT,
			 page_shorten(page, header[i], i ? WIDEST_LINE : WIDEST_TITLE));

	if (width_of(picture, FLAME_TOP) > 0) {
		for (u32 node = 0; node < picture->flame.nodes.len; node++) {
			if (picture->places[node].drawn)
				put_frame(picture, node);
			if (picture->places[node].merged_width >= THINNEST)
				put_merged_children(picture, node);
		}
	} else {
		put_text(picture, "note", MARGIN, picture->bottom, "No samples");
	}
	put_legend(picture, height - MARGIN);
	fputs("</svg>\n", page->out);
}

static void picture_init(struct picture *picture, FILE *out, struct view *views,
			 const struct comparison *comparison)
{
	*picture = (struct picture){ views, comparison };
	page_init(&picture->page, out, (struct terminal){ .unicode = true });
	flame_init(&picture->flame, views, comparison ? SIDES : 1);
	picture->places = must_calloc(picture->flame.nodes.len, sizeof(struct place));
	fit_to_width(picture);
	limit_rows(picture);
	place_nodes(picture);
	if (!comparison)
		sum_blocked_time(picture);
}

static void picture_deinit(struct picture *picture)
{
	free(picture->places);
	flame_deinit(&picture->flame);
	page_deinit(&picture->page);
}

static const char *describe_run(struct page *page, const struct view *view, u64 total)
{
	const struct run_info *info = &view->profile->info;
	time_t start = (time_t)(info->start_ns / NS_PER_S);
	const char *text = figure_amount(page, view, total);
	char date[64];
	struct tm utc;

	if (view->options.focus || view->options.ignore)
		text = page_format(page, "%s after filtering", text);
	text = page_format(page, "%s · %s lost", text,
			   view->metric.lost ? figure_value(page, view, view->metric.lost)
					     : "none");
	if (info->duration_ns)
		text = page_format(page, "%s · %s", figure_duration(page, info->duration_ns), text);
	if (start && gmtime_r(&start, &utc) && strftime(date, sizeof(date), "%F %R UTC", &utc))
		text = page_format(page, "%s · %s", date, text);
	if (info->host)
		text = page_format(page, "%s · %s", profile_string(view->profile, info->host),
				   text);
	return text;
}

struct error *svg_write(FILE *out, const struct profile *profile,
			const struct format_options *options)
{
	AUTO_VIEW struct view view = { 0 };
	struct picture picture;
	const char *header[2];

	TRY(view_init(&view, profile, &options->view));
	picture_init(&picture, out, &view, NULL);
	header[0] = page_format(&picture.page, "Profile%s%s", profile->info.target ? " of " : "",
				profile_string(profile, profile->info.target));
	header[1] = describe_run(&picture.page, &view, flame_total(&picture.flame, FLAME_TOP, 0));
	draw(&picture, header, ARRAY_SIZE(header));
	picture_deinit(&picture);
	return NULL;
}

struct error *svg_write_diff(FILE *out, const struct comparison *comparison,
			     const struct format_options *options __attribute__((unused)))
{
	struct picture picture;
	struct page *page = &picture.page;
	const char *header[4];

	picture_init(&picture, out, comparison->views, comparison);
	header[0] = diff_verdict(page, comparison);
	for (enum side side = BEFORE; side < SIDES; side++)
		header[1 + side] = page_format(page, "%s: %s", side == BEFORE ? "Before" : "After",
					       diff_side(page, comparison, side));
	header[3] = page_format(page, "Values are %s. A frame is as wide as both sides together.",
				diff_measure(comparison));
	if (comparison->timed)
		header[3] = page_format(page, "In all %s. %s", diff_seconds(page, comparison),
					header[3]);
	draw(&picture, header, ARRAY_SIZE(header));
	picture_deinit(&picture);
	return NULL;
}
