/* include/x86/abi.h says what each of these is. */
#pragma once

#define RED_ZONE		0
#define UCONTEXT_STACK		16
#define UCONTEXT_SP		488
#define SIGNAL_FRAME_REACH	(8 * 1024UL)
#define PTHREAD_REACH		2048
#define ELF_MACHINE		0xfff0
#define ELF_RELATIVE_RELOCATION 1
#define SHORTEST_INSTRUCTION	4
#define MULTIARCH		"made-up-linux-gnu"
