/* Frames that no compiler makes. Each function calls the one in %rdi. */

#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name)   .size name, . - name

	.text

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

BEGIN(cfa_in_r12)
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
END(cfa_in_r12)

/* No rules, and %rbp points to data on the stack. */
BEGIN(without_rules)
	push	%rbp
	push	%rsp
	push	%rsp
	mov	%rsp, %rbp
	call	*%rdi
	add	$16, %rsp
	pop	%rbp
	ret
END(without_rules)

	.section .note.GNU-stack, "", @progbits
