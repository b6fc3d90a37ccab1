/* int bare_read(void): waits for a byte on stdin, with no frame pointer and no rules to be had. */
	.text
	.globl	bare_read
	.type	bare_read, @function
bare_read:
	push	%rbp
	mov	$1, %ecx
1:	push	%rax
	loop	1b
	mov	$1, %ebp
	xor	%edi, %edi
	mov	%rsp, %rsi
	mov	$1, %edx
	xor	%eax, %eax
	syscall
	nop
	pop	%rcx
	pop	%rbp
	ret
	.size	bare_read, . - bare_read
	.section .note.GNU-stack, "", @progbits
