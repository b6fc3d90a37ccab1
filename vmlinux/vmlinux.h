/*
 * The kernel types that the BPF programs use, with only the members that they use. libbpf finds
 * the real offsets in the running kernel's BTF, so order and gaps here mean nothing.
 */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

typedef _Bool bool;
#define true 1
#define false 0

/* From the kernel's ABI: these never change. */

enum bpf_map_type {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PROG_ARRAY = 3,
	BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_ARRAY_OF_MAPS = 12,
};

#define BPF_ANY		  0
#define BPF_NOEXIST	  1
#define BPF_F_NO_PREALLOC (1U << 0)
#define BPF_F_MMAPABLE	  (1U << 10)
#define BPF_F_INNER_MAP	  (1U << 12)
#define BPF_F_CURRENT_CPU 0xffffffffULL

#include "arch_types.h"

struct bpf_perf_event_data {
	struct pt_regs regs;
	__u64 sample_period;
	__u64 addr;
};

/* Macros, which BTF does not record. */

#define PF_EXITING	 0x00000004
#define PF_KTHREAD	 0x00200000
#define TASK_RUNNING	 0x00000000
#define TASK_DEAD	 0x00000080
#define VM_EXEC		 0x00000004
#define VM_MAYSHARE	 0x00000080
#define VM_HUGETLB	 0x00400000
#define MAX_PID_NS_LEVEL 32

enum maple_type {
	maple_leaf_64 = 1,
	maple_range_64 = 2,
	maple_arange_64 = 3,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct super_block {
	__u32 s_dev;
};

struct inode {
	struct super_block *i_sb;
	unsigned long i_ino;
	long long i_size;
	__u32 i_generation;
	long long i_mtime_sec;
	__u32 i_mtime_nsec;
	long long i_ctime_sec;
	__u32 i_ctime_nsec;
	atomic_t i_writecount;
};

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct inode___6_1 {
	struct timespec64 i_mtime, i_ctime;
};

struct inode___6_7 {
	struct timespec64 __i_mtime, __i_ctime;
};

struct file {
	struct inode *f_inode;
};

struct maple_node {
	void *parent;
};

struct maple_range_64 {
	unsigned long pivot[1];
	void *slot[1];
};

struct maple_arange_64 {
	unsigned long pivot[1];
	void *slot[1];
};

struct maple_tree {
	void *ma_root;
};

typedef struct {
	void *vdso;
} mm_context_t;

typedef struct seqcount {
	unsigned int sequence;
} seqcount_t;

struct mm_struct___6_4 {
	int mm_lock_seq;
};

struct mm_struct {
	seqcount_t mm_lock_seq;
	struct maple_tree mm_mt;
	unsigned long start_code;
	unsigned long end_code;
	unsigned long start_stack;
	mm_context_t context;
	struct file *exe_file;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	struct mm_struct *vm_mm;
	unsigned long vm_flags;
	struct anon_vma *anon_vma;
	unsigned long vm_pgoff;
	struct file *vm_file;
};

struct signal_struct {
	atomic_t live;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct thread_info {
	__u32 cpu;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	int on_cpu;
	struct sched_entity se;
	struct css_set *cgroups;
	void *stack;
	unsigned int flags;
	struct mm_struct *mm;
	int pid;
	int tgid;
	int exit_code;
	unsigned int in_execve : 1;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time;
	char comm[16];
	struct signal_struct *signal;
	unsigned long sas_ss_sp;
	unsigned long sas_ss_size;
	__u64 self_exec_id;
	unsigned long nvcsw, nivcsw;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop
