#include "process/layout.h"

struct layout layout_after_exec(void)
{
	return (struct layout){ address_space_create() };
}

struct layout layout_from_now(const struct layout *former)
{
	struct origin *origin = origin_create();

	if (former && former->origin)
		address_space_map_files(&origin->space, former->origin->space);
	if (former)
		address_space_map_files(&origin->space, former->recorded);
	return (struct layout){ address_space_create(), origin,
				.history = former ? history_get(former->history) : NULL };
}

struct layout layout_copy(const struct layout *layout)
{
	return (struct layout){ address_space_share(layout->recorded),
				origin_get(layout->origin),
				layout->in_doubt,
				history_get(layout->history),
				origin_get(layout->search),
				origin_get(layout->former_search) };
}

void layout_deinit(struct layout *layout)
{
	address_space_put(layout->recorded);
	origin_put(layout->origin);
	history_put(layout->history);
	origin_put(layout->search);
	origin_put(layout->former_search);
	*layout = (struct layout){ 0 };
}

static struct origin *last_search(const struct layout *layout)
{
	return layout->search && layout->search->state == ORIGIN_READ ? layout->search
								      : layout->former_search;
}

void layout_call_for_search(struct layout *layout)
{
	struct origin *last = origin_get(last_search(layout));

	origin_put(layout->search);
	origin_put(layout->former_search);
	layout->former_search = last;
	layout->search = origin_create();
	layout->search->changes = layout->recorded->changes;
}

bool layout_is_being_read(const struct layout *layout)
{
	return (layout->origin && layout->origin->state == ORIGIN_BEING_READ) ||
	       (layout->search && layout->search->state == ORIGIN_BEING_READ);
}

static const struct mapping *guess_unsearched(const struct layout *layout, u64 address)
{
	const struct mapping *found = address_space_find(layout->recorded, address);

	return found || !layout->origin ? found
					: address_space_find(layout->origin->space, address);
}

/* A copy of text, or other code in the place of a file's, that no record has touched since. */
static const struct mapping *find_moved(const struct layout *layout, u64 address)
{
	const struct origin *search = last_search(layout);
	const struct mapping *found = search ? address_space_find(search->space, address) : NULL;
	const struct mapping *believed = found ? guess_unsearched(layout, address) : NULL;

	if (!found || !(found->file ? found->file->is_copy : believed && believed->file) ||
	    address_space_has_changed(search->touched, found, search->changes) ||
	    address_space_has_changed(layout->recorded, found, search->changes))
		return NULL;
	return found;
}

enum layout_answer layout_find(const struct layout *layout, u64 address, struct mapping *mapping)
{
	const struct mapping *found =
		find_moved(layout, address) ?: address_space_find(layout->recorded, address);
	const struct origin *origin = layout->origin;

	if (layout->in_doubt)
		return LAYOUT_UNKNOWN;
	if (found) {
		*mapping = *found;
		return LAYOUT_MAPPED;
	}
	if (!origin)
		return LAYOUT_UNMAPPED;
	if (origin->state != ORIGIN_READ || address_space_find(origin->touched, address))
		return LAYOUT_UNKNOWN;
	found = address_space_find(origin->space, address);
	if (!found)
		return LAYOUT_UNMAPPED;
	*mapping = *found;
	address_space_clip(origin->touched, address, mapping);
	address_space_clip(layout->recorded, address, mapping);
	return LAYOUT_MAPPED;
}

const struct mapping *layout_guess(const struct layout *layout, u64 address)
{
	return find_moved(layout, address) ?: guess_unsearched(layout, address);
}
