#include "capture/bpf/uprobe_multi.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>

#include "base/memory.h"

int uprobe_multi_link(int program_fd, struct uprobe_multi probes)
{
	struct {
		u32 program_fd, target_fd, attach_type, flags;
		struct uprobe_multi probes;
	} attr = { program_fd, .attach_type = ATTACH_UPROBE_MULTI, .probes = probes };

	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

/* Why the kernel will not probe a folder. */
static int refusal(int program_fd, u32 pid)
{
	struct uprobe_multi folder = { "/", &(u64){ 0 }, .count = 1, .pid = pid };
	AUTO_CLOSE int link = uprobe_multi_link(program_fd, folder);

	return link < 0 ? errno : 0;
}

bool uprobe_multi_works(void)
{
	const struct bpf_insn return_0[] = { { BPF_ALU64 | BPF_MOV | BPF_K },
					     { BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", return_0,
					       ARRAY_SIZE(return_0), &options);

	/*
	 * At first the pid chose one thread, not its process. The commit that mended this, "bpf:
	 * fix multi-uprobe PID filtering logic", also made a negative pid invalid.
	 */
	return program >= 0 && refusal(program, 0) == EBADF && refusal(program, -1U) == EINVAL;
}
