#include "process/layout.h"

struct origin *origin_get(struct origin *origin)
{
	if (origin)
		origin->references++;
	return origin;
}

void origin_put(struct origin *origin)
{
	if (!origin || --origin->references)
		return;
	address_space_put(origin->space);
	address_space_put(origin->touched);
	free(origin);
}

void origin_settle(struct origin *origin, struct address_space *space,
		   struct address_space *recorded)
{
	address_space_put(origin->space);
	origin->space = space;
	origin->touched = address_space_share(recorded);
	origin->state = ORIGIN_READ;
}

struct layout layout_after_exec(void)
{
	return (struct layout){ address_space_create() };
}

struct layout layout_from_now(const struct layout *former)
{
	struct origin *origin = origin_get(must_calloc(1, sizeof(*origin)));

	origin->space = address_space_create();
	if (former && former->origin)
		address_space_map_files(&origin->space, former->origin->space);
	if (former)
		address_space_map_files(&origin->space, former->recorded);
	return (struct layout){ address_space_create(), origin,
				.history = former ? history_get(former->history) : NULL };
}

struct layout layout_copy(const struct layout *layout)
{
	return (struct layout){ address_space_share(layout->recorded), origin_get(layout->origin),
				layout->in_doubt, history_get(layout->history) };
}

void layout_deinit(struct layout *layout)
{
	address_space_put(layout->recorded);
	origin_put(layout->origin);
	history_put(layout->history);
	*layout = (struct layout){ 0 };
}

enum layout_answer layout_find(const struct layout *layout, u64 address, struct mapping *mapping)
{
	const struct mapping *found = address_space_find(layout->recorded, address);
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
	const struct mapping *found = address_space_find(layout->recorded, address);

	return found || !layout->origin ? found
					: address_space_find(layout->origin->space, address);
}
