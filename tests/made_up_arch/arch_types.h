/* What vmlinux.h needs. */
#pragma once

struct pt_regs {
	__u64 saved[41];
	__u64 privilege;
};
