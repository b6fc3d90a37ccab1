#include "runtime/hotspot/vm_structs.h"

#include <stdio.h>

/* Several times what any JDK has. */
#define MOST_ENTRIES 4096
#define LONGEST_WORD (LONGEST_VM_NAME / 2 - 1)

struct member_entry {
	u64 type, member, member_type; /* point to names */
	u32 is_static;
	u64 offset, address;
};

struct type_entry {
	u64 type, base; /* point to names */
	u32 flags[3];
	u64 size;
};

/* Cuts a name that is longer than any that we want. */
static void read_word(struct memory_pages *memory, char word[LONGEST_WORD], u64 address)
{
	size_t len = 0;

	while (len < LONGEST_WORD - 1 && memory_pages_read(memory, &word[len], 1, address + len) &&
	       word[len])
		len++;
	word[len] = '\0';
}

static void add_fact(vm_facts *facts, struct memory_pages *memory, u64 type, u64 member, u64 value)
{
	char first[LONGEST_WORD], second[LONGEST_WORD] = "";

	read_word(memory, first, type);
	if (member)
		read_word(memory, second, member);
	vec_push(facts, { .value = value });
	snprintf(vec_last(facts).name, LONGEST_VM_NAME, "%s%s%s", first, member ? "::" : "",
		 second);
}

static bool read_entry(struct memory_pages *memory, u64 table, size_t index, void *entry,
		       size_t size)
{
	return index < MOST_ENTRIES && memory_pages_read(memory, &table, sizeof(table), table) &&
	       memory_pages_read(memory, entry, size, table + index * size);
}

void vm_facts_read(vm_facts *facts, struct memory_pages *memory, u64 structs, u64 types)
{
	struct member_entry member;
	struct type_entry type;

	for (size_t i = 0; read_entry(memory, structs, i, &member, sizeof(member)) && member.type;
	     i++)
		add_fact(facts, memory, member.type, member.member,
			 member.is_static ? member.address : member.offset);
	for (size_t i = 0; read_entry(memory, types, i, &type, sizeof(type)) && type.type; i++)
		add_fact(facts, memory, type.type, 0, type.size);
}

const struct vm_fact *vm_facts_find(const vm_facts *facts, const char *name)
{
	vec_for_each(fact, facts)
		if (!strcmp(fact->name, name))
			return fact;
	return NULL;
}
