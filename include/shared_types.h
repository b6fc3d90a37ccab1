/* The same fixed-width types for BPF and for userspace. */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>
#else
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/cdefs.h>
#endif

/* Of any machine. Memory within one is there as a whole, or not at all. */
#define SMALLEST_PAGE 4096ULL

/* Keeps the compiler from moving a bounds check to a copy that the verifier does not follow. */
#define opaque(variable) asm volatile("" : "+r"(variable))

#define ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " changed its size")
