#include "process/history.h"

#define LONGEST_HISTORY 64

void history_add(struct history **history, struct history latest)
{
	if (*history && (*history)->length == LONGEST_HISTORY) {
		history_put(*history);
		*history = NULL;
	}
	latest.earlier = *history;
	latest.references = 1;
	latest.length = *history ? (*history)->length + 1 : 1;
	*history = must_memdup(&latest, sizeof(latest));
}

struct history *history_get(struct history *history)
{
	if (history)
		history->references++;
	return history;
}

void history_put(struct history *history)
{
	while (history && !--history->references) {
		AUTO_FREE struct history *latest = history;

		mapped_file_put(latest->jitdump.file);
		address_space_put(latest->recorded);
		origin_put(latest->origin);
		history = latest->earlier;
	}
}
