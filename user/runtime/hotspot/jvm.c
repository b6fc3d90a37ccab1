#include "runtime/hotspot/jvm.h"

#include "base/prefix.h"
#include "runtime/hotspot/vm_structs.h"
#include "script/hotspot_state.h"

/* 23 and 24 have moved the parts of compiled methods in ways of their own. */
#define OLDEST_JDK	   8
#define LAST_OF_OLD_LAYOUT 22
#define NEWEST_JDK	   25

struct survey {
	struct memory_pages memory;
	vm_facts facts;
	u64 symbols[HOTSPOT_SYMBOLS]; /* their addresses, or 0 */
	bool is_odd;		      /* something is missing, or too large */
};

/* Sets a member of the layout, which may be too small for the value. */
#define SET(survey, member, value)                      \
	do {                                            \
		u64 wanted = (value);                   \
                                                        \
		(member) = wanted;                      \
		(survey)->is_odd |= (member) != wanted; \
	} while (0)

const struct mapping *find_libjvm(const struct address_space *space)
{
	vec_for_each(mapping, &space->mappings)
		if (mapping->file && starts_with(basename(mapping->file->path), "libjvm"))
			return mapping;
	return NULL;
}

/* 0 if this version has none. */
static u64 maybe(const struct survey *survey, const char *name)
{
	const struct vm_fact *fact = vm_facts_find(&survey->facts, name);

	return fact ? fact->value : 0;
}

static u64 need(struct survey *survey, const char *name)
{
	survey->is_odd |= !vm_facts_find(&survey->facts, name);
	return maybe(survey, name);
}

/* 0 if it cannot be read. */
static u64 peek(struct survey *survey, u64 address, size_t size)
{
	u64 value = 0;

	return address && memory_pages_read(&survey->memory, &value, size, address) ? value : 0;
}

static u64 peek_word(struct survey *survey, u64 address)
{
	return peek(survey, address, sizeof(u64));
}

static u32 peek_int(struct survey *survey, u64 address)
{
	return peek(survey, address, sizeof(u32));
}

static void find_version(struct survey *survey, struct runtime_description *jvm)
{
	bool has_jdk_number = maybe(survey, "Abstract_VM_Version::_vm_security_version");
	u32 major = peek_int(survey, need(survey, "Abstract_VM_Version::_vm_major_version"));

	/* Up to JDK 8, HotSpot had numbers of its own, and was then at 25. */
	jvm->major = has_jdk_number ? MIN(major, UINT8_MAX) : major == 25 ? 8 : 7;
	if (jvm->major > NEWEST_JDK)
		jvm->refusal = RUNTIME_TOO_NEW;
	else if (jvm->major < OLDEST_JDK ||
		 (jvm->major > LAST_OF_OLD_LAYOUT && jvm->major < NEWEST_JDK))
		jvm->refusal = RUNTIME_TOO_OLD;
}

static void add_heap(struct survey *survey, struct runtime_description *jvm, u32 index, u64 heap)
{
	u64 code = heap + need(survey, "CodeHeap::_memory");
	u64 map = heap + need(survey, "CodeHeap::_segmap");
	u64 low = need(survey, "VirtualSpace::_low");

	jvm->hotspot.heaps[index] = (struct hotspot_heap){
		peek_word(survey, code + low),
		peek_word(survey, code + need(survey, "VirtualSpace::_high_boundary")),
		peek_word(survey, map + low),
	};
	jvm->hotspot.block.segment_shift =
		peek_int(survey, heap + need(survey, "CodeHeap::_log2_segment_size"));
}

/* They lie side by side, and together are the loop. */
static void find_heaps(struct survey *survey, struct runtime_description *jvm)
{
	u64 list = peek_word(survey, maybe(survey, "CodeCache::_heaps"));
	u64 items = list ? peek_word(survey, list + need(survey, "GrowableArray<int>::_data"))
			 : maybe(survey, "CodeCache::_heap");
	u64 length = maybe(survey, "GenericGrowableArray::_len");
	u32 count = list ? peek_int(survey, list + length) : peek_word(survey, items) != 0;
	u64 start = UINT64_MAX, end = 0;

	survey->is_odd |= count > HOTSPOT_HEAPS;
	for (u32 i = 0; i < MIN(count, HOTSPOT_HEAPS); i++) {
		add_heap(survey, jvm, i, peek_word(survey, items + i * sizeof(u64)));
		start = MIN(start, jvm->hotspot.heaps[i].start);
		end = MAX(end, jvm->hotspot.heaps[i].end);
	}
	jvm->loop.parts[0].offset = start;
	jvm->loop.parts[0].size = start && start < end ? end - start : 0;
}

static void find_blobs(struct survey *survey, struct hotspot_layout *layout)
{
	SET(survey, layout->block.size, need(survey, "HeapBlock"));
	SET(survey, layout->block.used, need(survey, "HeapBlock::Header::_used"));
	SET(survey, layout->blob.size, need(survey, "CodeBlob"));
	SET(survey, layout->blob.name, need(survey, "CodeBlob::_name"));
	SET(survey, layout->blob.length, need(survey, "CodeBlob::_size"));
	SET(survey, layout->blob.header_size, need(survey, "CodeBlob::_header_size"));
	SET(survey, layout->blob.frame_complete, need(survey, "CodeBlob::_frame_complete_offset"));
	SET(survey, layout->blob.frame_size, need(survey, "CodeBlob::_frame_size"));
	SET(survey, layout->nmethod.size, need(survey, "nmethod"));
	SET(survey, layout->nmethod.method,
	    maybe(survey, "CompiledMethod::_method") ?: need(survey, "nmethod::_method"));
	SET(survey, layout->nmethod.compile_id, need(survey, "nmethod::_compile_id"));
	SET(survey, layout->nmethod.original_pc, need(survey, "nmethod::_orig_pc_offset"));
	survey->is_odd |= layout->nmethod.size >= LARGEST_BLOB_HEADER;
}

/* Each has a pointer to it in some versions, and in others an offset. */
static void find_sections(struct survey *survey, struct hotspot_layout *layout)
{
	static const struct {
		enum hotspot_section section;
		const char *pointer, *offset;
	} ways[] = {
		{ SECTION_CODE, "CodeBlob::_code_begin" },
		{ SECTION_CODE, NULL, "CodeBlob::_code_offset" },
		{ SECTION_STUBS, NULL, "nmethod::_stub_offset" },
		{ SECTION_DEOPTIMIZER, "CompiledMethod::_deopt_handler_begin" },
		{ SECTION_DEOPTIMIZER, NULL, "nmethod::_deopt_handler_offset" },
		{ SECTION_DEOPTIMIZER, NULL, "nmethod::_deoptimize_offset" },
		{ SECTION_HANDLE_DEOPTIMIZER, "CompiledMethod::_deopt_mh_handler_begin" },
		{ SECTION_HANDLE_DEOPTIMIZER, NULL, "nmethod::_deopt_mh_handler_offset" },
		{ SECTION_HANDLE_DEOPTIMIZER, NULL, "nmethod::_deoptimize_mh_offset" },
		{ SECTION_PLACES, "nmethod::_immutable_data", "nmethod::_scopes_pcs_offset" },
		{ SECTION_PLACES, NULL, "nmethod::_scopes_pcs_offset" },
		{ SECTION_PLACES_END, "nmethod::_immutable_data", "nmethod::_scopes_data_offset" },
		{ SECTION_PLACES_END, NULL, "nmethod::_dependencies_offset" },
		{ SECTION_SCOPES, "nmethod::_immutable_data", "nmethod::_scopes_data_offset" },
		{ SECTION_SCOPES, "CompiledMethod::_scopes_data_begin" },
		{ SECTION_SCOPES, NULL, "nmethod::_scopes_data_offset" },
		{ SECTION_METADATA, "CodeBlob::_mutable_data", "CodeBlob::_relocation_size" },
		{ SECTION_METADATA, NULL, "nmethod::_metadata_offset" },
	};
	u32 found = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		u64 pointer = ways[i].pointer ? maybe(survey, ways[i].pointer) : 0;
		u64 offset = ways[i].offset ? maybe(survey, ways[i].offset) : 0;

		if ((found >> ways[i].section & 1) || !pointer != !ways[i].pointer ||
		    !offset != !ways[i].offset)
			continue;
		SET(survey, layout->sections[ways[i].section].pointer, pointer);
		SET(survey, layout->sections[ways[i].section].offset, offset);
		found |= 1U << ways[i].section;
	}
	survey->is_odd |= found != (1U << HOTSPOT_SECTIONS) - 1;
}

static void find_methods(struct survey *survey, struct hotspot_layout *layout)
{
	SET(survey, layout->method.constant_part, need(survey, "Method::_constMethod"));
	SET(survey, layout->method.size, need(survey, "ConstMethod"));
	SET(survey, layout->method.pool, need(survey, "ConstMethod::_constants"));
	SET(survey, layout->method.words, need(survey, "ConstMethod::_constMethod_size"));
	SET(survey, layout->method.flags,
	    maybe(survey, "ConstMethod::_flags") ?: need(survey, "ConstMethod::_flags._flags"));
	SET(survey, layout->method.code_size, need(survey, "ConstMethod::_code_size"));
	SET(survey, layout->method.name, need(survey, "ConstMethod::_name_index"));
	SET(survey, layout->pool.size, need(survey, "ConstantPool"));
	SET(survey, layout->pool.holder, need(survey, "ConstantPool::_pool_holder"));
	SET(survey, layout->class.name, need(survey, "Klass::_name"));
	SET(survey, layout->class.source, maybe(survey, "InstanceKlass::_source_file_name_index"));
	if (!layout->class.source)
		SET(survey, layout->pool.source,
		    need(survey, "ConstantPool::_source_file_name_index"));
	SET(survey, layout->symbol.length, need(survey, "Symbol::_length"));
	SET(survey, layout->symbol.body, need(survey, "Symbol::_body"));
	layout->variables.archive = maybe(survey, "MetaspaceObj::_shared_metaspace_base");
	layout->variables.archive_end = maybe(survey, "MetaspaceObj::_shared_metaspace_top");
}

static void find_threads(struct survey *survey, struct hotspot_layout *layout)
{
	SET(survey, layout->thread.anchor, need(survey, "JavaThread::_anchor"));
	SET(survey, layout->thread.stack_base, need(survey, "JavaThread::_stack_base"));
	SET(survey, layout->thread.state, need(survey, "JavaThread::_thread_state"));
	SET(survey, layout->thread.next, maybe(survey, "JavaThread::_next"));
	layout->variables.threads =
		need(survey, layout->thread.next ? "Threads::_thread_list"
						 : "ThreadsSMRSupport::_java_thread_list");
	SET(survey, layout->thread_list.length, maybe(survey, "ThreadsList::_length"));
	SET(survey, layout->thread_list.items, maybe(survey, "ThreadsList::_threads"));
}

static void find_stubs(struct survey *survey, struct hotspot_layout *layout)
{
	layout->variables.interpreter = need(survey, "AbstractInterpreter::_code");
	layout->variables.call_stub_return =
		need(survey, "StubRoutines::_call_stub_return_address");
	layout->variables.stub_list = survey->symbols[HOTSPOT_STUB_LIST];
	layout->variables.notes_all_places = survey->symbols[HOTSPOT_NOTES_ALL_PLACES];
	SET(survey, layout->interpreter.start, need(survey, "StubQueue::_stub_buffer"));
	SET(survey, layout->interpreter.size, need(survey, "StubQueue::_buffer_limit"));
}

static void find_chunks(const struct survey *survey, struct hotspot_layout *layout)
{
	const u64 *symbols = survey->symbols;

	layout->variables.return_barrier = symbols[HOTSPOT_RETURN_BARRIER];
	layout->variables.entry_return = symbols[HOTSPOT_ENTRY_RETURN];
	layout->chunk = (__typeof__(layout->chunk)){
		.tail = symbols[HOTSPOT_CONTINUATION_TAIL],
		.parent = symbols[HOTSPOT_CHUNK_PARENT],
		.sp = symbols[HOTSPOT_CHUNK_SP],
		.bottom = symbols[HOTSPOT_CHUNK_BOTTOM],
		.stack = symbols[HOTSPOT_CHUNK_STACK],
		.reference_size = symbols[HOTSPOT_REFERENCE_SIZE],
		.reference_base = maybe(survey, "CompressedOops::_base")
					  ?: maybe(survey, "CompressedOops::_narrow_oop._base"),
		.reference_shift = maybe(survey, "CompressedOops::_shift")
					   ?: maybe(survey, "CompressedOops::_narrow_oop._shift"),
	};
}

static void find_layout(struct survey *survey, struct runtime_description *jvm)
{
	find_blobs(survey, &jvm->hotspot);
	find_sections(survey, &jvm->hotspot);
	find_methods(survey, &jvm->hotspot);
	find_threads(survey, &jvm->hotspot);
	find_stubs(survey, &jvm->hotspot);
	find_chunks(survey, &jvm->hotspot);
	/* That is among the first code to be made, and all heaps are there by then. */
	if (peek_word(survey, jvm->hotspot.variables.call_stub_return))
		find_heaps(survey, jvm);
	jvm->hotspot.blob.has_short_members = jvm->major > LAST_OF_OLD_LAYOUT;
	if (survey->is_odd)
		jvm->refusal = RUNTIME_ODD_BUILD;
}

struct runtime_description describe_jvm(struct inspector *inspector, struct thread_id thread,
					const struct mapping *mapping,
					const struct runtime_description *library)
{
	struct runtime_description jvm = { 0 };
	struct survey survey = { 0 };

	if (library->language != LANGUAGE_JAVA || library->refusal)
		return jvm;
	for (size_t i = 0; i < HOTSPOT_SYMBOLS; i++)
		if (library->hotspot_symbols[i])
			survey.symbols[i] =
				mapping->start - mapping->offset + library->hotspot_symbols[i];
	memory_pages_init(&survey.memory, inspector);
	memory_pages_turn_to(&survey.memory, thread, 0);
	vm_facts_read(&survey.facts, &survey.memory, survey.symbols[HOTSPOT_STRUCTS],
		      survey.symbols[HOTSPOT_TYPES]);
	find_version(&survey, &jvm);
	if (!jvm.refusal)
		find_layout(&survey, &jvm);
	/* A process that has exited meanwhile is no odd one. */
	memory_pages_deinit(&survey.memory);
	if (survey.facts.len && peek_word(&survey, survey.symbols[HOTSPOT_STRUCTS]))
		jvm.language = LANGUAGE_JAVA;
	if (jvm.refusal)
		jvm.loop = (struct evaluation_loop){ 0 };
	memory_pages_deinit(&survey.memory);
	vec_deinit(&survey.facts);
	return jvm.language ? jvm : (struct runtime_description){ 0 };
}
