/* Assembly without CFI. Each function but the leaf calls its first argument. */

#define BEGIN(name) .globl name; .type name, @function; name:
#define END(name)   .size name, . - name

	.text

#ifdef FILLER
/* So many bytes more of code without CFI. */
	.fill	FILLER, 1, 0xc3
#endif

#ifdef __aarch64__

BEGIN(bare_leaf)
1:	subs	x0, x0, #1
	b.ne	1b
	ret
END(bare_leaf)

/* It keeps no record, and has a use of its own for fp. */
BEGIN(bare_frame)
	sub	sp, sp, #64
	stp	x29, x30, [sp, #32]
	mov	x29, #1
	blr	x0
	ldp	x29, x30, [sp, #32]
	add	sp, sp, #64
	ret
END(bare_frame)

BEGIN(bare_realigned)
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	sub	x9, sp, #200
	and	sp, x9, #-128
	blr	x0
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	ret
END(bare_realigned)

/* Only a computed jump leads to the call. */
BEGIN(bare_switch)
	str	x30, [sp, #-48]!
	adr	x1, 1f
	add	x1, x1, #4
	br	x1
1:	brk	#0
	blr	x0
	ldr	x30, [sp], #48
	ret
END(bare_switch)

/* Has its argument return to where nothing has called. */
BEGIN(without_call)
	stp	x29, x30, [sp, #-16]!
	adr	x30, 1f
	br	x0
1:	ldp	x29, x30, [sp], #16
	ret
END(without_call)

/* These run their argument as a fiber, on the stack that ends at the second, and never return. */
BEGIN(fiber_with_null)
	mov	sp, x1
	mov	x30, #0
	br	x0
END(fiber_with_null)

BEGIN(fiber_with_end)
	mov	sp, x1
	adr	x30, 1f
	ret	x0
1:	mov	w0, #0
	bl	_exit
	brk	#0
END(fiber_with_end)

#else

BEGIN(bare_leaf)
1:	dec	%rdi
	jnz	1b
	ret
END(bare_leaf)

BEGIN(bare_frame)
	push	%rbx
	push	%rbp
	sub	$40, %rsp
	mov	$1, %ebp
	call	*%rdi
	add	$40, %rsp
	pop	%rbp
	pop	%rbx
	ret
END(bare_frame)

BEGIN(bare_realigned)
	mov	%rsp, %rax
	sub	$200, %rsp
	and	$-128, %rsp
	mov	%rax, 96(%rsp)
	push	%rbx
	push	%rbx
	mov	$2, %ecx
1:	xor	%ebx, %ebx
	loop	1b
	call	*%rdi
	pop	%rbx
	pop	%rbx
	mov	96(%rsp), %rsp
	ret
END(bare_realigned)

BEGIN(bare_switch)
	sub	$56, %rsp
	lea	1f(%rip), %rax
	add	$2, %rax
	jmp	*%rax
1:	ud2
	call	*%rdi
	add	$56, %rsp
	ret
END(bare_switch)

BEGIN(without_call)
	push	%rbx
	lea	1f(%rip), %rax
	push	%rax
	.fill	8, 1, 0xfc /* cld, so that no byte before passes for a call */
	jmp	*%rdi
1:	pop	%rbx
	ret
END(without_call)

BEGIN(fiber_with_null)
	mov	%rsi, %rsp
	push	$0
	jmp	*%rdi
END(fiber_with_null)

BEGIN(fiber_with_end)
	mov	%rsi, %rsp
	lea	1f(%rip), %rax
	push	%rax
	jmp	*%rdi
1:	xor	%edi, %edi
	call	_exit@PLT
	hlt
END(fiber_with_end)

/* On the stack that ends at its second argument. Like OCaml, it marks that as a signal frame. */
BEGIN(on_other_stack)
	.cfi_startproc
	.cfi_signal_frame
	mov	%rsp, -16(%rsi)
	lea	-16(%rsi), %rsp
	/* def_cfa_expression: breg7 0, deref, plus_uconst 8 */
	.cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8
	call	*%rdi
	mov	(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
END(on_other_stack)

#endif

	.section .note.GNU-stack, "", @progbits
