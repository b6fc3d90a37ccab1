/* The facts of arm64 that portable code needs. include/x86/abi.h says what each of them is. */
#pragma once

/* The ABI has none, but Go saves the frame pointer just below sp. */
#define RED_ZONE 16

#define UCONTEXT_STACK	   16
#define UCONTEXT_REGISTERS 184
#define UCONTEXT_SP	   (UCONTEXT_REGISTERS + 31 * 8)
/* A signal frame begins with the siginfo. */
#define SIGNAL_FRAME_UCONTEXT 128

/* The frame takes 4.6 KiB, and the longest vectors of SVE add 8.6. */
#define SIGNAL_FRAME_REACH (16 * 1024UL)

#define ENTRY_FRAME_SIZE 256

/* glibc has some 2 KiB there, and musl 200 bytes. */
#define PTHREAD_REACH	       4096
#define THREAD_POINTER_MAY_LAG 1

#define ELF_MACHINE		EM_AARCH64
#define ELF_RELATIVE_RELOCATION R_AARCH64_RELATIVE
#define ELF_RESOLVER_RELOCATION R_AARCH64_IRELATIVE
#define ELF_CALL_RELOCATION	R_AARCH64_JUMP_SLOT
#define ELF_ADDRESS_RELOCATION	R_AARCH64_GLOB_DAT

#define SHORTEST_INSTRUCTION 4
#define MULTIARCH	     "aarch64-linux-gnu"

#define KERNEL_ENTRY_NAMES "el0t_"

#define PERF_REGISTER_MASK 0x1ffffffffULL

#define PUSHED_BY_CALL 0

#define SYSTEM_CALL_CLONE  220
#define SYSTEM_CALL_CLONE3 435
