/* A machine instruction, reduced to where it goes and to what it may do to a frame. */
#pragma once

#include "base/cursor.h"
#include "registers.h"

/* Stands for any operand that is not a whole general register. */
#define NO_REGISTER REGISTER_COUNT

enum __attribute__((packed)) flow {
	FLOW_INVALID,
	FLOW_ONWARD,
	FLOW_SYSTEM_CALL,
	FLOW_BRANCH, /* to the target, or onward */
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct effect {
	enum __attribute__((packed)) {
		EFFECT_NUMBER,	 /* reg = number */
		EFFECT_COPY,	 /* reg = base + number */
		EFFECT_ADD,	 /* reg = base + the register of that number */
		EFFECT_SUBTRACT, /* reg = base - the same */
		EFFECT_LOAD,	 /* reg = the word at base + number */
		EFFECT_STORE,	 /* the reverse */
	} kind;
	u8 reg, base;
	s32 number;
};

struct instruction {
	u8 size;
	enum flow flow;
	bool is_padding;
	bool is_landing_pad; /* or else of a kind that only begins a function */
	u8 effect_count;
	u64 target;  /* 0 if it is computed */
	u64 mention; /* an address, or what may be one, that it puts in a register */
	struct effect effects[3];
	u64 clobbers; /* a bit for each register that is unknown after those */
};

/* Takes one from @bytes, which lie at @address. Even one that is invalid has a size. */
void decode_instruction(struct cursor *bytes, u64 address, struct instruction *instruction);

/* Quickly: whether all of @code is what linkers and assemblers put between functions. */
bool is_all_padding(struct cursor code);

static inline void add_effect(struct instruction *instruction, struct effect effect)
{
	instruction->effects[instruction->effect_count++] = effect;
}

static inline bool goes_onward(const struct instruction *instruction)
{
	return instruction->flow != FLOW_INVALID && instruction->flow <= FLOW_CALL;
}
