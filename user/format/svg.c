/*
 * A flame graph that is only a picture: no script, and nothing to fetch. It brings its own
 * background, so it reads on any page.
 */
#include <math.h>

#include "base/clock.h"
#include "format/diff_text.h"
#include "format/figures.h"
#include "format/format.h"
#include "format/svg_paints.h"
#include "format/text.h"

/* In pixels. The font is monospaced, so that what fits can be known without it. */
#define ROW_HEIGHT   18
#define LINE_HEIGHT  20
#define CELL_WIDTH   6.7
#define TEXT_PADDING 4

#define WIDEST_TOOLTIP 200
#define WIDEST_TITLE   110
#define WIDEST_LINE    160
#define FEWEST_CELLS   3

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
	if (node != FLAME_TOP && flame_frame_of(&picture->flame, node)->module) {
		const char *module = flame_string(&picture->flame,
						  flame_frame_of(&picture->flame, node)->module);

		fputs(flame_frame_of(&picture->flame, node)->inlined ? "\ninlined, in " : "\n",
		      page->out);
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
		put_box(out, place->x, y, width, colour_of(picture, node));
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
		const char *legend = legend_of(picture, paint);

		if (!legend)
			continue;
		fprintf(picture->page.out,
			"<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" "
			"fill=\"#%06x\"/>",
			x, y - swatch + 1, swatch, swatch, use_paint(picture, paint, 1));
		x += swatch + swatch / 2;
		put_text(picture, "note", x, y, legend);
		x += (int)strlen(legend) * letter + gap;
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
