/*
 * record_steps FILE STEPS COMMAND [ARG...]
 *
 * Runs a command for at most STEPS instructions, one at a time, and records its first thread at
 * each instruction that it has not met before at that depth. It learns the true callers by watching
 * the calls, and knows nothing of unwinding. For x86-64, and for code that takes no signal.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "abi.h"
#include "base/io.h"
#include "base/table.h"
#include "base/task.h"
#include "snapshot.h"

#define LONGEST_INSTRUCTION 15

struct place {
	u64 ip, depth;
};

struct tracer {
	pid_t pid;
	FILE *out;
	struct user_regs_struct regs;
	u64 main_stack;
	u64_vec callers, slots; /* each return address, and where on the stack it lies */
	struct table met;
	bool may_have_mapped;
};

static pid_t start(char **command)
{
	pid_t pid = fork();

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
		execvp(command[0], command);
		err(1, "%s", command[0]);
	}
	if (pid < 0 || waitpid(pid, NULL, 0) != pid ||
	    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_EXITKILL))
		err(1, "cannot trace %s", command[0]);
	return pid;
}

static u64 peek(const struct tracer *tracer, u64 address)
{
	return ptrace(PTRACE_PEEKDATA, tracer->pid, address, NULL);
}

static struct registers in_dwarf_order(const struct user_regs_struct *from)
{
	return (struct registers){ { from->rax, from->rdx, from->rcx, from->rbx, from->rsi,
				     from->rdi, from->rbp, from->rsp, from->r8, from->r9, from->r10,
				     from->r11, from->r12, from->r13, from->r14, from->r15,
				     from->rip },
				   ALL_REGISTERS };
}

static void write_snapshot(struct tracer *tracer)
{
	struct snapshot_head head = { in_dwarf_order(&tracer->regs), tracer->main_stack,
				      tracer->regs.rsp - RED_ZONE, peek(tracer, tracer->regs.rip) };
	AUTO_BYTES byte_vec flat = { 0 }, maps = { 0 }, stack = { 0 };
	size_t size = head.main_stack + sizeof(u64) - head.stack_address;
	struct iovec to = { vec_reserve(&stack, size), size };
	struct iovec from = { (void *)head.stack_address, size };

	/* A read of the page below the stack would fail, where a write would make it. */
	peek(tracer, head.stack_address);
	if (process_vm_readv(tracer->pid, &to, 1, &from, 1, 0) != (ssize_t)size)
		err(1, "cannot read the stack");
	if (tracer->may_have_mapped && !read_task_file(tracer->pid, "maps", &maps))
		err(1, "cannot read the mappings");
	tracer->may_have_mapped = false;
	flat_put(&flat, &head, sizeof(head));
	flat_put_vec(&flat, &maps);
	flat_put(&flat, stack.items, size);
	flat_put_vec(&flat, &tracer->callers);
	fwrite(flat.items, 1, flat.len, tracer->out);
}

/* A call pushes the address of the next instruction, and goes elsewhere. */
static void follow_calls(struct tracer *tracer, const struct user_regs_struct *before)
{
	u64 sp = tracer->regs.rsp, top = sp == before->rsp - 8 ? peek(tracer, sp) : 0;

	while (tracer->slots.len && vec_last(&tracer->slots) < sp)
		tracer->callers.len = --tracer->slots.len;
	if (top - before->rip - 1 < LONGEST_INSTRUCTION && tracer->regs.rip != top) {
		vec_push(&tracer->callers, top);
		vec_push(&tracer->slots, sp);
	}
}

/* False at the end of the process. */
static bool step(struct tracer *tracer)
{
	struct user_regs_struct before = tracer->regs;
	int status;

	if (ptrace(PTRACE_SINGLESTEP, tracer->pid, NULL, NULL) ||
	    waitpid(tracer->pid, &status, 0) != tracer->pid)
		err(1, "cannot step");
	if (!WIFSTOPPED(status))
		return false;
	if (WSTOPSIG(status) != SIGTRAP)
		errx(1, "the command got %s", strsignal(WSTOPSIG(status)));
	ptrace(PTRACE_GETREGS, tracer->pid, NULL, &tracer->regs);
	tracer->may_have_mapped |= (s64)tracer->regs.orig_rax >= 0; /* it was a system call */
	follow_calls(tracer, &before);
	return true;
}

int main(int argc, char **argv)
{
	struct tracer tracer = { .met = SET_OF(struct place), .may_have_mapped = true };

	if (argc < 4)
		errx(2, "usage: record_steps FILE STEPS COMMAND [ARG...]");
	tracer.out = fopen(argv[1], "we");
	if (!tracer.out)
		err(1, "%s", argv[1]);
	tracer.pid = start(argv + 3);
	ptrace(PTRACE_GETREGS, tracer.pid, NULL, &tracer.regs);
	tracer.main_stack = tracer.regs.rsp;
	for (u64 left = strtoull(argv[2], NULL, 10); left && step(&tracer); left--) {
		bool is_new;

		table_intern(&tracer.met, &(struct place){ tracer.regs.rip, tracer.callers.len },
			     &is_new);
		if (is_new)
			write_snapshot(&tracer);
	}
	if (fclose(tracer.out))
		err(1, "%s", argv[1]);
	return 0;
}
