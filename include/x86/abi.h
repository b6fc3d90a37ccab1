/* The facts of x86-64 that portable code needs. */
#pragma once

/* What a function may use below sp. An epilogue's rule still points there for popped registers. */
#define RED_ZONE 128

/* In the kernel's ucontext: where uc_stack and the registers start, and the word that holds sp. */
#define UCONTEXT_STACK	   16
#define UCONTEXT_REGISTERS 40
#define UCONTEXT_SP	   (UCONTEXT_REGISTERS + 15 * 8)

/* The kernel puts the vector registers above a signal frame: up to 11 KiB of them, with AMX. */
#define SIGNAL_FRAME_REACH (16 * 1024UL)

/* How far below the process's first sp the entry point's own frame may reach. */
#define ENTRY_FRAME_SIZE 96

/* How far below the thread pointer a C library may keep what pthread_self() points to. */
#define PTHREAD_REACH 0
/* Whether the kernel learns of a thread pointer only when its thread next leaves a CPU. */
#define THREAD_POINTER_MAY_LAG 0

/* Of <elf.h>. */
#define ELF_MACHINE		EM_X86_64
#define ELF_RELATIVE_RELOCATION R_X86_64_RELATIVE
#define ELF_RESOLVER_RELOCATION R_X86_64_IRELATIVE
#define ELF_CALL_RELOCATION	R_X86_64_JUMP_SLOT
#define ELF_ADDRESS_RELOCATION	R_X86_64_GLOB_DAT

#define SHORTEST_INSTRUCTION 1
/* The folder in which Debian keeps libraries. */
#define MULTIARCH "x86_64-linux-gnu"

/* How the kernel's outermost functions begin: for a system call, an interrupt or an exception. */
#define KERNEL_ENTRY_NAMES "entry_", "asm_"

/* The registers that a sample of perf's is to have: all but the flags and those of segments. */
#define PERF_REGISTER_MASK 0xff01ffULL

/* What a call puts on the stack. */
#define PUSHED_BY_CALL 8

#define SYSTEM_CALL_CLONE  56
#define SYSTEM_CALL_CLONE3 435
