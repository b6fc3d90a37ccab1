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

/* How far below the thread pointer a C library may keep what pthread_self() points to. */
#define PTHREAD_REACH 0

/* Of <elf.h>. */
#define ELF_MACHINE		EM_X86_64
#define ELF_RELATIVE_RELOCATION R_X86_64_RELATIVE

#define SHORTEST_INSTRUCTION 1
/* The folder in which Debian keeps libraries. */
#define MULTIARCH "x86_64-linux-gnu"
