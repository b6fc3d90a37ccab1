/* GNU's demanglers. */
#pragma once

#define HAVE_DECL_BASENAME 1 /* or libiberty declares one of its own */
#include <libiberty/demangle.h>
