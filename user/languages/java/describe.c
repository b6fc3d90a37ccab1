#include "worker/runtime.h"

#include "worker/named_symbols.h"

#define SOME_CODE HOTSPOT_SYMBOLS

/* Finds only its symbols: see runtime/hotspot/jvm.h. */
bool describe_java(struct elf_set *set, struct runtime_description *runtime)
{
	struct named_symbol symbols[] = {
		[HOTSPOT_STRUCTS] = { "gHotSpotVMStructs" },
		[HOTSPOT_TYPES] = { "gHotSpotVMTypes" },
		[HOTSPOT_STUB_LIST] = { "_ZN12StubCodeDesc5_listE" },
		[HOTSPOT_NOTES_ALL_PLACES] = { "DebugNonSafepoints" },
		[HOTSPOT_RETURN_BARRIER] = { "_ZN12StubRoutines19_cont_returnBarrierE" },
		[HOTSPOT_ENTRY_RETURN] = { "_ZN17ContinuationEntry10_return_pcE" },
		[HOTSPOT_REFERENCE_SIZE] = { "heapOopSize" },
		[HOTSPOT_CONTINUATION_TAIL] = { "_ZN28jdk_internal_vm_Continuation12_tail_"
						"offsetE" },
		[HOTSPOT_CHUNK_PARENT] = { "_ZN26jdk_internal_vm_StackChunk14_parent_offsetE" },
		[HOTSPOT_CHUNK_SP] = { "_ZN26jdk_internal_vm_StackChunk10_sp_offsetE" },
		[HOTSPOT_CHUNK_BOTTOM] = { "_ZN26jdk_internal_vm_StackChunk14_bottom_offsetE" },
		[HOTSPOT_CHUNK_STACK] = { "_ZN23InstanceStackChunkKlass16_offset_of_stackE" },
		[SOME_CODE] = { "JNI_CreateJavaVM" },
	};
	u64 offset;

	find_named_symbols(set, "gHotSpotVMStructs", symbols, ARRAY_SIZE(symbols));
	if (!is_defined(&symbols[HOTSPOT_STRUCTS]) || !is_defined(&symbols[SOME_CODE]) ||
	    !elf_set_offset(set, symbols[SOME_CODE].symbol.st_value, &offset))
		return false;
	runtime->language = LANGUAGE_JAVA;
	if (!is_of_this_machine(set))
		runtime->refusal = RUNTIME_ODD_BUILD;
	for (size_t i = 0; i < HOTSPOT_SYMBOLS; i++)
		if (is_defined(&symbols[i]))
			runtime->hotspot_symbols[i] =
				(s64)(symbols[i].symbol.st_value -
				      symbols[SOME_CODE].symbol.st_value + offset);
	return true;
}
