#include "format/svg_picture.h"

/* These bound the size of the file, whatever the profile. */
#define MOST_FRAMES 4000
#define MOST_ROWS   200

/* Towers thinner than this do not make the picture taller than the usual rows. */
#define THINNEST_TOWER 10
#define USUAL_ROWS     32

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

static void sum_blocked_time(struct picture *picture)
{
	for (u32 node = (u32)picture->flame.nodes.len - 1; node > FLAME_TOP; node--) {
		struct place *place = &picture->places[node];

		if (flame_marked_state(&picture->flame, node) != STATE_RUNNING)
			place->blocked = flame_total(&picture->flame, node, 0);
		picture->places[picture->flame.nodes.items[node].parent].blocked += place->blocked;
	}
}

void picture_init(struct picture *picture, FILE *out, struct view *views,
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

void picture_deinit(struct picture *picture)
{
	free(picture->places);
	flame_deinit(&picture->flame);
	page_deinit(&picture->page);
}
