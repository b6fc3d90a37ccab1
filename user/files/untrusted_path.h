/* The one way to open a path that a profiled process has chosen. */
#pragma once

#include "files/opener.h"

/*
 * Resolves the path as if @route.fd were the root (-1: our own), so that no link leads out of it,
 * and returns an O_PATH descriptor if what it finds has the S_IF* @type; else -1. Nothing is opened
 * for real, so a FIFO cannot block and a device has no effect. An opener goes wherever a server
 * would have to be asked.
 */
int pin_untrusted_path(struct route route, mode_t type, struct stat *status);
