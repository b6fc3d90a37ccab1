#include "worker/bare_code.h"

#include "abi.h"
#include "mix.h"

#define WIDEST_ALIGNMENT    64
#define LARGEST_STUBS	    512
#define MOST_STUBS	    (2 * KIB)
#define MOST_PLACES_DECODED MIB
#define PRECEDENT_BITS	    12
#define LONGEST_INSTRUCTION 15
/* Far more than a linker makes. It bounds the time that a hostile file can take. */
#define MOST_SECTIONS 256

typedef VEC(struct segment) segment_vec;

/* Without section headers, all that is executable has to pass for code. */
static void list_code(const struct elf_set *set, segment_vec *parts)
{
	struct section section = { 0 };

	while (next_section(set->files[FILE_MAIN], &section) && parts->len < MOST_SECTIONS)
		/* BOLT leaves the old copy of each function that it has moved, but not its CFI. */
		if ((section.header.sh_flags & SHF_EXECINSTR) &&
		    strcmp(section.name, ".bolt.org.text") != 0)
			vec_push(parts, { section.header.sh_offset, section.header.sh_addr,
					  section.header.sh_size });
	if (!section.scn && !parts->len)
		vec_append(parts, set->segments.items, MIN(set->segments.len, MOST_SECTIONS));
	vec_sort(parts, compare_leading_u64);
}

static bool may_be_alignment(u64 start, u64 end)
{
	return end - start < MIN(end & -end, WIDEST_ALIGNMENT);
}

struct search {
	struct bare_code *code;
	struct elf_set *set;
	bool is_thorough;
	const struct segment *part;
	u64 bare_bytes;
	u64 read_to; /* an offset */
};

/* To look between all functions would bring all code into memory. */
static bool may_be_stubs(const struct search *search, u64 start, u64 end)
{
	return end - start <= LARGEST_STUBS && search->bare_bytes < MOST_STUBS &&
	       (start == search->part->address || !may_be_alignment(start, end));
}

static void add_gap(struct search *search, u64 offset, u64 end_offset, bool is_doubted)
{
	struct bare_code *code = search->code;
	u64 start = offset - search->part->offset + search->part->address;
	u64 end = start + (end_offset - offset);
	struct cursor bytes;

	if (offset >= end_offset || end < start ||
	    (code->gaps.len && start < vec_last(&code->gaps).end) ||
	    (!search->is_thorough && (is_doubted || !may_be_stubs(search, start, end))))
		return;
	elf_set_note_reading(search->set, end_offset - search->read_to);
	search->read_to = end_offset;
	bytes = elf_set_code(search->set, start);
	bytes = cursor_slice(&bytes, end - start);
	if (bytes.failed || is_all_padding(bytes))
		return;
	vec_push(&code->gaps, { start, end, bytes.at, .is_doubted = is_doubted });
	search->bare_bytes += end - start;
}

static void find_gaps_in_part(struct search *search, const struct row_builder *builder)
{
	u64 done = search->part->offset, end = done + search->part->size;

	vec_for_each(span, &builder->spans) {
		if (span->end <= done)
			continue;
		if (span->offset >= end)
			break;
		add_gap(search, done, span->offset, false);
		if (span->is_doubted)
			add_gap(search, MAX(done, span->offset), MIN(end, span->end), true);
		done = span->end;
	}
	add_gap(search, done, end, false);
}

const struct gap *gap_at(const struct bare_code *code, u64 address)
{
	size_t count =
		count_at_or_below(code->gaps.items, code->gaps.len, sizeof(struct gap), address);

	return count && address < code->gaps.items[count - 1].end ? &code->gaps.items[count - 1]
								  : NULL;
}

struct instruction instruction_at(const struct bare_code *code, const struct gap *gap, u64 address)
{
	struct cursor bytes = cursor_over(gap->bytes + (address - gap->start), gap->end - address);
	u32 place = place_in(gap, address);
	struct instruction instruction;

	if (place < MOST_PLACES_DECODED && code->decoded_at[place])
		return code->decoded.items[code->decoded_at[place] - 1];
	decode_instruction(&bytes, address, &instruction);
	return instruction;
}

/* Most instructions repeat, so the latest to begin with some bytes is tried before the decoder. */
struct precedent {
	const u8 *bytes;
	u32 number; /* as in decoded_at */
};

static struct precedent *precedent_for(struct precedent *all, const u8 *bytes, size_t prefix)
{
	u64 key;

	memcpy(&key, bytes, sizeof(key));
	return &all[mix(prefix, key & ~(~0ULL << 8 * prefix)) >> (64 - PRECEDENT_BITS)];
}

/* Returns its number in @code->decoded. */
static u32 keep_decoded(struct bare_code *code, const struct gap *gap, u64 address,
			struct precedent *precedents)
{
	static const size_t prefixes[] = { 2, 3, 5 };
	const u8 *bytes = gap->bytes + (address - gap->start);
	const bool has_room = gap->end - address >= LONGEST_INSTRUCTION;
	struct instruction instruction;
	size_t fit = 0;

	for (size_t i = 0; has_room && i < ARRAY_SIZE(prefixes); i++) {
		const struct precedent *known = precedent_for(precedents, bytes, prefixes[i]);

		if (known->number &&
		    !memcmp(known->bytes, bytes, code->decoded.items[known->number - 1].size))
			return known->number;
	}
	instruction = instruction_at(code, gap, address);
	vec_push(&code->decoded, instruction);
	while (fit + 1 < ARRAY_SIZE(prefixes) && prefixes[fit + 1] <= instruction.size)
		fit++;
	/* Where it leads depends on where it lies. */
	if (has_room && instruction.flow != FLOW_INVALID && !instruction.target &&
	    !instruction.mention)
		*precedent_for(precedents, bytes, prefixes[fit]) =
			(struct precedent){ bytes, code->decoded.len };
	return code->decoded.len;
}

static void mark(struct bare_code *code, u64 address, enum mark kind)
{
	const struct gap *gap = gap_at(code, address);

	if (gap && address % SHORTEST_INSTRUCTION == 0)
		code->marks[place_in(gap, address)] |= kind;
}

static void sweep(struct bare_code *code, const struct gap *gap, struct precedent *precedents)
{
	struct instruction instruction;
	u8 next = MARK_START;

	for (u64 address = gap->start; address < gap->end; address += instruction.size) {
		if (place_in(gap, address) < MOST_PLACES_DECODED)
			code->decoded_at[place_in(gap, address)] =
				keep_decoded(code, gap, address, precedents);
		instruction = instruction_at(code, gap, address);
		if (instruction.is_padding)
			continue;
		code->marks[place_in(gap, address)] |= next;
		if (instruction.target)
			mark(code, instruction.target,
			     instruction.flow == FLOW_CALL ? MARK_CALLED : MARK_TARGET);
		if (instruction.mention)
			mark(code, instruction.mention, MARK_MENTIONED);
		if (instruction.flow == FLOW_CALL)
			next = MARK_START | MARK_AFTER_CALL;
		else
			next = instruction.flow == FLOW_ONWARD || instruction.flow == FLOW_BRANCH
				       ? 0
				       : MARK_START;
	}
}

/* Symbols, relocations and tables of pointers all hold an address as an aligned word. */
static void mark_listed(struct bare_code *code, struct elf_set *set)
{
	u64 lowest = code->gaps.items[0].start, reach = vec_last(&code->gaps).end - lowest;
	struct section section = { 0 };

	for (int i = 0; i < MOST_SECTIONS && next_section(set->files[FILE_MAIN], &section); i++) {
		struct cursor words;

		if ((section.header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_COMPRESSED)) !=
			    SHF_ALLOC &&
		    section.header.sh_type != SHT_SYMTAB)
			continue;
		if (section.header.sh_type == SHT_NOBITS || section.header.sh_addralign < 8)
			continue;
		for (words = section_bytes(&section); cursor_left(&words) >= 8;) {
			u64 word = cursor_u64(&words);

			elf_set_note_reading(set, sizeof(word));
			if (word - lowest < reach)
				mark(code, word, MARK_LISTED);
		}
	}
}

void bare_code_init(struct bare_code *code, struct row_builder *builder, bool is_thorough)
{
	struct search search = { code, builder->set, is_thorough };
	AUTO_FREE struct precedent *precedents =
		must_calloc(1 << PRECEDENT_BITS, sizeof(*precedents));
	segment_vec parts = { 0 };

	*code = (struct bare_code){ 0 };
	list_code(builder->set, &parts);
	row_builder_sort(builder);
	vec_for_each(part, &parts) {
		search.part = part;
		find_gaps_in_part(&search, builder);
	}
	vec_deinit(&parts);
	if (search.bare_bytes > MOST_BARE_CODE)
		code->gaps.len = 0;
	vec_for_each(gap, &code->gaps) {
		gap->place = code->size;
		code->size += gap->end - gap->start;
	}
	code->marks = must_calloc(code->size + 1, 1);
	code->decoded_at = must_calloc(MIN(code->size + 1, MOST_PLACES_DECODED), sizeof(u32));
	vec_for_each(gap, &code->gaps)
		sweep(code, gap, precedents);
	if (is_thorough && code->size)
		mark_listed(code, builder->set);
}

void bare_code_deinit(struct bare_code *code)
{
	vec_deinit(&code->gaps);
	vec_deinit(&code->decoded);
	free(code->decoded_at);
	free(code->marks);
}
