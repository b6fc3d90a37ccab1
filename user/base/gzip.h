#pragma once

#include "base/error.h"
#include "base/vec.h"

bool is_gzip(const byte_vec *bytes);

/* Both append to @out. */
void gzip_pack(const byte_vec *plain, byte_vec *out);
/* Takes several members, as `cat a.gz b.gz` makes. Refuses a bomb long before @limit. */
struct error *gzip_unpack(const byte_vec *packed, byte_vec *out, size_t limit);
