/* A question to the symbolizer or to the runtimes: what is at these places? */
#pragma once

#include "base/jobs.h"
#include "binary/code.h"
#include "tables/names.h"

struct naming {
	struct code *code;		     /* NULL for the kernel; whoever asks holds it */
	u64_vec addresses;		     /* the offsets of its frames */
	void (*done)(struct naming *naming); /* on the main thread; may free it */
	struct names names;		     /* the answer */

	/* For whoever answers: */
	void *answerer;
	struct job job;
};

static inline void naming_deliver(struct job *job)
{
	struct naming *naming = container_of(job, struct naming, job);

	naming->done(naming);
}

/* Makes a job of it, which @run answers. */
static inline void naming_prepare(struct naming *naming, void *answerer,
				  void (*run)(struct job *job))
{
	naming->answerer = answerer;
	naming->job = (struct job){ run, naming_deliver };
}
