#pragma once

#include "binary/binary.h"

/* The file at @path, as if a sample had reached it. Exits if that cannot be opened. */
struct binary *pin_binary(struct binaries *binaries, const char *path);
