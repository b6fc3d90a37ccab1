/* The tables in which a JVM tells debuggers of its own types. It fills them as it is loaded. */
#pragma once

#include "process/memory_pages.h"

#define LONGEST_VM_NAME 96

struct vm_fact {
	char name[LONGEST_VM_NAME]; /* "Type::member", or "Type" */
	u64 value; /* an offset, the address of a static member, or the size of a type */
};

typedef VEC(struct vm_fact) vm_facts;

/* @structs and @types are the addresses of the pointers to the tables. Takes what can be read. */
void vm_facts_read(vm_facts *facts, struct memory_pages *memory, u64 structs, u64 types);
/* NULL if there is none. */
const struct vm_fact *vm_facts_find(const vm_facts *facts, const char *name);
