/* Describes a running JVM. That waits for the inspector, so it is for the inspector's jobs. */
#pragma once

#include "process/address_space.h"
#include "process/inspector.h"
#include "script/description.h"

/* The mapping of what may be HotSpot's library, by its name; or NULL. */
const struct mapping *find_libjvm(const struct address_space *space);

/*
 * @library is the description of the file in @mapping. The result has no language if that is not
 * HotSpot's, or if the process does not answer.
 */
struct runtime_description describe_jvm(struct inspector *inspector, struct thread_id thread,
					const struct mapping *mapping,
					const struct runtime_description *library);

static inline bool is_yet_to_start(const struct runtime_description *jvm)
{
	return jvm->language && !jvm->refusal && !jvm->loop.parts[0].size;
}
