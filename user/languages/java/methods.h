/* The names and lines of Java's methods. */
#pragma once

#include "base/cursor.h"

/* Like "com.shop.Cart.total", without what differs from run to run. The caller frees it. */
char *java_method_name(const char *class, const char *method);

/* @table is of JDK @major, and may go on with anything. 0 if it ends too soon. */
u32 java_line_at(struct cursor table, u8 major, u32 position);
