/* int bare_read(void): waits for a byte on stdin, with neither rules nor a frame pointer. */
	.text
	.globl	bare_read
	.type	bare_read, @function
bare_read:
	push	%rbp
	push	%rax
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
