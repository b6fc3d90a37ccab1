/*
 * Writes one gzip member, in pieces that are compressed apart: on several threads, while the caller
 * makes the next. The bytes do not depend on the number of threads, and a single piece needs none.
 */
#pragma once

#include "base/vec.h"

struct gzip_packer;

/* It appends to @out. */
struct gzip_packer *gzip_packer_create(byte_vec *out);
/* Takes whole pieces from the front of @plain. Add to what is left, and offer that again. */
void gzip_packer_offer(struct gzip_packer *packer, byte_vec *plain);
/* Adds the rest, and frees the packer. */
void gzip_packer_finish(struct gzip_packer *packer, const byte_vec *rest);

/* All at once. */
void gzip_pack(const byte_vec *plain, byte_vec *out);
