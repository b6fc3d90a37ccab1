/* What vmlinux.h needs. */
#pragma once

struct thread_struct {
	__u64 own_data;
};

struct pt_regs {
	__u64 saved[41];
	__u64 privilege;
};
