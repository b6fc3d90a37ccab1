/* The same fixed-width types for BPF and for userspace. */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>
#else
#include <linux/types.h>
#include <stdbool.h>
#include <sys/cdefs.h>
#endif

/* Keeps the compiler from moving a bounds check to a copy that the verifier does not follow. */
#define opaque(variable) asm volatile("" : "+r"(variable))

#define ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " changed its size")
