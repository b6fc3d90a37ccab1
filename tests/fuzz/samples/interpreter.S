/* The symbols by which a worker knows a CPython 3.13. */
	.text
	.globl	_PyEval_EvalFrameDefault
	.type	_PyEval_EvalFrameDefault, @function
_PyEval_EvalFrameDefault:
	.cfi_startproc
	ret
	.cfi_endproc
	.size	_PyEval_EvalFrameDefault, . - _PyEval_EvalFrameDefault

	.data
	.globl	Py_Version, _PyRuntime
Py_Version:
	.quad	0x030d00f0
_PyRuntime:
	.ascii	"xdebugpy"
	.quad	0x030d00f0, 0, 0, 0, 632
	.fill	67, 8, 8

	.section .note.GNU-stack, "", @progbits
