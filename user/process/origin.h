/* What was mapped before the records began: see layout.h. A forked child shares its parent's. */
#pragma once

#include "process/address_space.h"

struct origin {
	u32 references;
	enum {
		ORIGIN_UNREAD,
		ORIGIN_BEING_READ,
		ORIGIN_READ,
	} state;
	struct address_space *space;   /* until it is read, only what was once believed */
	struct address_space *touched; /* by records, when it had been read */
	u64 changes;		       /* of a search: those recorded when it was called for */
};

struct origin *origin_create(void);
struct origin *origin_get(struct origin *origin);
void origin_put(struct origin *origin);
/* Takes @space, which /proc gave when the records had not gone beyond @recorded. */
void origin_settle(struct origin *origin, struct address_space *space,
		   struct address_space *recorded);
