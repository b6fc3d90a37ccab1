/* Fits a recording into the limits on descriptors and locked memory. */
#pragma once

#include "base/error.h"
#include "capture/settings.h"

/* Raises the limit on descriptors as far as it goes, which must be enough. */
struct error *claim_descriptors(const struct sampling_settings *sampling);
/*
 * How many descriptors may be kept for files from now on. As many again are left for reading those
 * files, and some for all that is open only for a moment.
 */
u64 descriptors_for_files(void);

/* The largest size, up to @wanted, at which the kernel will lock a buffer for each of @cpus. */
size_t lockable_buffer_size(size_t wanted, u32 cpus);
