/* pprof, our saved format. */
#pragma once

#include "format/pprof_part.h"

/* Appends the uncompressed message, with only the locations and strings that @part needs. */
void pprof_encode(const struct profile *profile, const struct pprof_part *part, byte_vec *out);
/* Appends the whole profile, gzipped, as a saved file has it. */
void pprof_pack(const struct profile *profile, byte_vec *out);
