/* Frames that no compiler makes. Each function calls its argument. */

#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name)   .size name, . - name

	.text

#ifdef __aarch64__

BEGIN(computed_cfa)
	.cfi_startproc
	str	x30, [sp, #-32]!
	/* def_cfa_expression: breg31 0, lit4, lit8, mul, plus */
	.cfi_escape 0x0f, 6, 0x8f, 0, 0x34, 0x38, 0x1e, 0x22
	.cfi_offset x30, -32
	blr	x0
	ldr	x30, [sp], #32
	.cfi_def_cfa sp, 0
	.cfi_restore x30
	ret
	.cfi_endproc
END(computed_cfa)

BEGIN(cfa_in_register)
	.cfi_startproc
	stp	x19, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x19, -16
	.cfi_offset x30, -8
	mov	x19, sp
	.cfi_def_cfa_register x19
	and	sp, x19, #-256
	blr	x0
	mov	sp, x19
	.cfi_def_cfa_register sp
	ldp	x19, x30, [sp], #16
	.cfi_def_cfa_offset 0
	.cfi_restore x19
	.cfi_restore x30
	ret
	.cfi_endproc
END(cfa_in_register)

/* No rules, and none to be derived, as a loop makes the frame. fp points to data on the stack. */
BEGIN(without_rules)
	stp	x29, x30, [sp, #-16]!
	mov	x1, sp
	mov	x2, #2
1:	stp	x1, x1, [sp, #-16]!
	subs	x2, x2, #1
	b.ne	1b
	mov	x29, sp
	blr	x0
	add	sp, sp, #32
	ldp	x29, x30, [sp], #16
	ret
END(without_rules)

#else

BEGIN(computed_cfa)
	.cfi_startproc
	sub	$24, %rsp
	/* def_cfa_expression: breg7 0, lit4, lit8, mul, plus */
	.cfi_escape 0x0f, 6, 0x77, 0, 0x34, 0x38, 0x1e, 0x22
	call	*%rdi
	add	$24, %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
END(computed_cfa)

BEGIN(cfa_in_register)
	.cfi_startproc
	push	%r12
	.cfi_def_cfa_offset 16
	.cfi_offset %r12, -16
	mov	%rsp, %r12
	.cfi_def_cfa_register %r12
	and	$-256, %rsp
	call	*%rdi
	mov	%r12, %rsp
	.cfi_def_cfa_register %rsp
	pop	%r12
	.cfi_def_cfa_offset 8
	.cfi_restore %r12
	ret
	.cfi_endproc
END(cfa_in_register)

BEGIN(without_rules)
	push	%rbp
	mov	$2, %ecx
1:	push	%rsp
	loop	1b
	mov	%rsp, %rbp
	call	*%rdi
	add	$16, %rsp
	pop	%rbp
	ret
END(without_rules)

#endif

	.section .note.GNU-stack, "", @progbits
