/* The frames of a C library, which no compiler makes. */
	.text
	.globl	_start
_start:	xor	%ebp, %ebp
	call	popped

popped:	.cfi_startproc
	pop	%rdi
	.cfi_def_cfa_offset 0
	.cfi_register %rip, %rdi
	jmp	*%rdi
	.cfi_endproc

	syscall
thread:	.cfi_startproc
	.cfi_undefined %rip
	hlt
	.cfi_endproc

signal:	.cfi_startproc
	.cfi_signal_frame
	syscall
	.cfi_endproc

	.section .init, "ax"
	sub	$8, %rsp
	add	$8, %rsp
	ret

	.section .gnu_debugaltlink
	.asciz	"../shared.debug"
	.quad	0x0123456789abcdef

	.section .note.GNU-stack, "", @progbits
