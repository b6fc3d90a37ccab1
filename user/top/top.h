/* The loop of `profile top`: recorder -> browser -> a screen, or else a printer. */
#pragma once

#include "model/view.h"
#include "record/recorder.h"

struct top;

struct top_settings {
	u64 interval_ns;
	u64 duration_ns; /* 0 for no end */
	u32 rows;	 /* of a printed table */
	bool starts_with_owners;
	struct view_options view;
};

/* Call it before any thread starts. */
struct error *top_create(struct top **result, const struct top_settings *settings);
void top_destroy(struct top *top);

/* Records until the end, and leaves the terminal as it was. @should_stop drains @stop_fd. */
struct error *top_run(struct top *top, struct recorder *recorder, int stop_fd,
		      bool (*should_stop)(int stop_fd));
