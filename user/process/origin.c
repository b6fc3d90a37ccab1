#include "process/origin.h"

struct origin *origin_create(void)
{
	struct origin origin = { 1, ORIGIN_UNREAD, address_space_create() };

	return must_memdup(&origin, sizeof(origin));
}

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
