/*
 * Finds the mapping at an address in the kernel's own tree of them.
 *
 * So a walk needs nothing from userspace about a process: a new one is unwound from its first
 * sample, and no copy of its mappings can go stale. bpf_find_vma() cannot serve, because it works
 * only once in an interrupt.
 *
 * We hold no lock. Every read is a probe, which cannot fault, and the answer is checked against
 * what was asked. A race, or another layout of the tree, gives MAPPING_UNSURE, and then userspace
 * walks the stack from its mmap records.
 */
#pragma once

#include "native/copies.h"

enum mapping_result {
	MAPPING_FOUND,
	MAPPING_NONE,
	MAPPING_UNSURE,
};

/* A node is a parent pointer, n pivots, then n + 1 slots. Slot i ends at pivot i, inclusive. */
#define MAPLE_NODE_SIZE	    256
#define MAPLE_RANGE_PIVOTS  15
#define MAPLE_ARANGE_PIVOTS 9
#define MAPLE_MAX_HEIGHT    8

struct maple_node_copy {
	__u64 words[MAPLE_NODE_SIZE / 8];
};

/* Room for find_vma() to work in, and its answer. */
struct vma_search {
	struct maple_node_copy node;
	__u64 vma, start, end;
};

/* A pointer to a node has the node's type in its low byte. */
static __always_inline enum maple_type maple_type_of(__u64 entry)
{
	return (entry >> 3) & 15;
}

/* Whether the kernel's BTF has pivots at word 1 of a @node, and its slots after @pivots of them. */
#define HAS_LAYOUT(node, pivots)                                                                  \
	(bpf_core_field_exists(((node *)0)->pivot) && bpf_core_field_exists(((node *)0)->slot) && \
	 bpf_core_field_offset(((node *)0)->pivot) == 8 &&                                        \
	 bpf_core_field_offset(((node *)0)->slot) == 8 * (1 + (pivots)))
#define HAS_NUMBER(name)                                      \
	(bpf_core_enum_value_exists(enum maple_type, name) && \
	 bpf_core_enum_value(enum maple_type, name) == (name))

/* libbpf settles this as it loads the programs, and the verifier drops the test. */
static __always_inline bool maple_tree_is_as_expected(void)
{
	return bpf_core_type_size(struct maple_node) == MAPLE_NODE_SIZE &&
	       HAS_LAYOUT(struct maple_range_64, MAPLE_RANGE_PIVOTS) &&
	       HAS_LAYOUT(struct maple_arange_64, MAPLE_ARANGE_PIVOTS) &&
	       HAS_NUMBER(maple_leaf_64) && HAS_NUMBER(maple_range_64) &&
	       HAS_NUMBER(maple_arange_64);
}

/* The slot of node @entry that covers @address. */
__noinline __u64 maple_descend(__u64 entry, __u64 address, struct maple_node_copy *node)
{
	__u32 pivots =
		maple_type_of(entry) == maple_arange_64 ? MAPLE_ARANGE_PIVOTS : MAPLE_RANGE_PIVOTS;
	__u32 i;

	if (!node ||
	    bpf_probe_read_kernel(node, sizeof(*node), (void *)(entry & ~(MAPLE_NODE_SIZE - 1UL))))
		return 0;
	/* The pivots of a node that is not full end in a zero. */
	for (i = 0; i < pivots; i++)
		if (node->words[1 + i] - 1 >= address - 1)
			break;
	return node->words[1 + pivots + i];
}

__noinline enum mapping_result find_vma(__u64 mm, __u64 address, struct vma_search *found)
{
	__u64 entry = (__u64)BPF_CORE_READ((struct mm_struct *)mm, mm_mt.ma_root);

	if (!found)
		return MAPPING_UNSURE;
	if (!maple_tree_is_as_expected()) {
		losses.strange_tree = true;
		return MAPPING_UNSURE;
	}
	for (int level = 0; level < MAPLE_MAX_HEIGHT; level++) {
		enum maple_type type = maple_type_of(entry);
		struct vm_area_struct *vma;

		if (type < maple_leaf_64 || type > maple_arange_64)
			break;
		entry = maple_descend(entry, address, &found->node);
		if (type != maple_leaf_64)
			continue;
		if (!entry)
			return MAPPING_NONE;
		vma = (void *)entry;
		found->vma = entry;
		found->start = BPF_CORE_READ(vma, vm_start);
		found->end = BPF_CORE_READ(vma, vm_end);
		if ((__u64)BPF_CORE_READ(vma, vm_mm) == mm && address >= found->start &&
		    address < found->end)
			return MAPPING_FOUND;
		break;
	}
	return MAPPING_UNSURE;
}

/* The top bit of the nanoseconds is a flag since Linux 6.13. */
#define NS_OF(inode, seconds, nanoseconds)               \
	(BPF_CORE_READ(inode, seconds) * 1000000000ULL + \
	 (BPF_CORE_READ(inode, nanoseconds) & 0x7fffffff))

/* Linux 6.6 renamed one time and 6.7 the other, and 6.11 split each into two integers. */
#define TIME_OF(inode, time)                                                              \
	(bpf_core_field_exists(inode->time##_sec) ? NS_OF(inode, time##_sec, time##_nsec) \
	 : bpf_core_field_exists(((struct inode___6_7 *)inode)->__##time)                 \
		 ? NS_OF((struct inode___6_7 *)inode, __##time.tv_sec, __##time.tv_nsec)  \
		 : NS_OF((struct inode___6_1 *)inode, time.tv_sec, time.tv_nsec))

/*
 * A code id stands for contents: a rewrite, or a new file under a reused inode, changes it. Its
 * owner can choose a file's size and modification time, so the secret goes in before those do.
 */
static __always_inline void describe_file(struct code_range *range, struct inode *inode)
{
	__u64 device = BPF_CORE_READ(inode, i_sb, s_dev), number = BPF_CORE_READ(inode, i_ino);
	__u64 hash = stir(first_hash(), device << 32 | BPF_CORE_READ(inode, i_generation));

	range->inode = number;
	range->size = BPF_CORE_READ(inode, i_size);
	range->modified_ns = TIME_OF(inode, i_mtime);
	range->changed_ns = TIME_OF(inode, i_ctime);
	hash = stir(stir(hash, number), range->changed_ns);
	range->code = finish_id(stir(stir(hash, range->size), range->modified_ns));
}

/*
 * Programs and libraries are mapped privately; JITs share to write through a second view. This is
 * the flag that perf and /proc report: VM_SHARED is off if the file is read-only. The file of a
 * huge page is only its memory.
 */
static __always_inline struct file *file_of(struct vm_area_struct *vma, __u64 flags)
{
	return flags & (VM_MAYSHARE | VM_HUGETLB) ? NULL : BPF_CORE_READ(vma, vm_file);
}

#define SHARED_PAGES 2

/*
 * Text that has moved lies within the program's, or just before a later part of its file. In a
 * small file that may be the first page once more, which has then been written to. The file must
 * have room for the text before that part, but for the pages that segments share.
 */
static __always_inline struct file *file_around(struct mm_struct *mm, struct code_range *range,
						struct vma_search *search)
{
	struct vm_area_struct *next;
	__u64 page;

	if (range->start < BPF_CORE_READ(mm, end_code) &&
	    range->end > BPF_CORE_READ(mm, start_code))
		return BPF_CORE_READ(mm, exe_file);
	if (find_vma((__u64)mm, range->end, search) != MAPPING_FOUND)
		return NULL;
	next = (void *)search->vma;
	page = BPF_CORE_READ(next, vm_pgoff);
	if ((range->end - range->start) >> settings.page_shift > page + SHARED_PAGES ||
	    !(page | (__u64)BPF_CORE_READ(next, anon_vma)))
		return NULL;
	return file_of(next, BPF_CORE_READ(next, vm_flags));
}

/* Describes the executable mapping at @address. Generated code gets the code id 0. */
__noinline enum mapping_result find_code_range(__u64 mm_address, __u64 address,
					       struct vma_search *search, struct code_range *range)
{
	struct mm_struct *mm = (void *)mm_address;
	struct vm_area_struct *vma;
	enum mapping_result result;
	struct file *file;
	__u64 flags;

	if (!range || !search)
		return MAPPING_UNSURE;
	range->offset = 0;
	result = find_vma(mm_address, address, search);
	if (result != MAPPING_FOUND)
		return result;
	vma = (void *)search->vma;
	flags = BPF_CORE_READ(vma, vm_flags);
	if (!(flags & VM_EXEC))
		return MAPPING_NONE;

	__builtin_memset(range, 0, sizeof(*range));
	range->start = search->start;
	range->end = search->end;
	range->is_shared = !!(flags & VM_MAYSHARE);
	file = file_of(vma, flags);
	if (file) {
		range->offset = BPF_CORE_READ(vma, vm_pgoff) << settings.page_shift;
	} else if (range->start == (__u64)BPF_CORE_READ(mm, context.vdso) && range->start >> 32) {
		range->code = VDSO_CODE_ID; /* below 4 GiB it would be the 32-bit one */
		return MAPPING_FOUND;
	} else {
		range->offset = UNANSWERED;
		file = file_around(mm, range, search);
	}
	if (!file) {
		range->offset = 0;
		return MAPPING_FOUND;
	}
	describe_file(range, BPF_CORE_READ(file, f_inode));
	range->is_running = file == BPF_CORE_READ(mm, exe_file) &&
			    BPF_CORE_READ(file, f_inode, i_writecount.counter) < 0;
	if (range->offset == UNANSWERED && !apply_copy_answer(range, (struct fingerprint *)search))
		return MAPPING_UNSURE;
	return MAPPING_FOUND;
}

/* The end of the mapping at @address, or 0. */
static __always_inline __u64 find_mapping_end(__u64 mm, __u64 address, struct vma_search *search)
{
	return find_vma(mm, address, search) == MAPPING_FOUND ? search->end : 0;
}

/*
 * A number that changes whenever the mappings do; false if the kernel keeps none. It came with the
 * locks for single mappings in Linux 6.4, and became a seqcount in 6.14.
 */
static __always_inline bool read_mappings_version(struct mm_struct *mm, __u32 *version)
{
	if (bpf_core_field_exists(mm->mm_lock_seq.sequence))
		*version = mm->mm_lock_seq.sequence;
	else if (bpf_core_field_exists(((struct mm_struct___6_4 *)mm)->mm_lock_seq))
		*version = ((struct mm_struct___6_4 *)mm)->mm_lock_seq;
	else
		return false;
	return true;
}
