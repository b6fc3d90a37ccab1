/* Fixed-width integers and the few macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(array)     (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b)	      ((a) < (b) ? (a) : (b))
#define MAX(a, b)	      ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, step) (((value) + (step)-1) / (step) * (step))
/* The three-way comparison that qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define MUST_CHECK		  __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
/* To clang 14, being cleaned up is not a use. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))
