/* Calls into and out of compiled code, using all the freedom that the calling convention gives. */

#ifdef __x86_64__
	.intel_syntax noprefix
	.text
/* Changes every caller-saved register but rax, rdi, rsi, rdx, rcx, r8, r9, r11 and xmm0. */
scramble:
	movabs r10, 0xdeadbeefbaadf00d
	vmovq xmm1, r10
	vpbroadcastq ymm1, xmm1
	vinsertf128 ymm0, ymm0, xmm1, 1
	.irp n, 2,3,4,5,6,7,8,9,10,11,12,13,14,15
	vmovdqa ymm\n, ymm1
	.endr
	cmp dword ptr [rip + has_avx512], 0
	je 1f
	.irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	vpbroadcastq zmm\n, r10
	.endr
	.irp n, 0,1,2,3,4,5,6,7
	kmovq k\n, r10
	.endr
1:	ret

	.globl call_checked
call_checked:
	.irp r, rbx,rbp,r12,r13,r14,r15
	push \r
	.endr
	mov [rip + own_stack], rsp
	mov [rip + given_stack], rdx
	mov rsp, rdx
	mov r11, rdi
	mov rax, rsi
	call scramble
	vmovdqa ymm0, ymm1
	.set n, 0
	.irp r, rdi,rsi,rdx,rcx,r8,r9
	mov \r, [rax + n]
	.set n, n + 8
	.endr
	.set n, 1
	.irp r, rbx,rbp,r12,r13,r14,r15,rax
	lea \r, [r10 + n]
	.set n, n + 1
	.endr
	call r11
	movabs r10, 0xdeadbeefbaadf00d
	mov rax, rsp
	sub rax, [rip + given_stack]
	.irp r, rbx,rbp,r12,r13,r14,r15
	inc r10
	xor \r, r10
	or rax, \r
	.endr
	mov rsp, [rip + own_stack]
	.irp r, r15,r14,r13,r12,rbp,rbx
	pop \r
	.endr
	vzeroupper
	ret

	.globl call_out
call_out:
	push rax
	test spl, 15
	jz 1f
	ud2
1:	call r11
	call scramble
	.irp r, rdi,rsi,rdx,rcx,r8,r9,r11
	mov \r, r10
	.endr
	add rsp, 8
	ret

#else
	.text
/* Changes every caller-saved register but x0 to x5, x16 and d0, and the upper halves of v8 to v15. */
scramble:
	ldr x17, =0xdeadbeefbaadf00d
	.irp n, 6,7,8,9,10,11,12,13,14,15,18
	mov x\n, x17
	.endr
	.irp n, 1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	dup v\n\().2d, x17
	.endr
	.irp n, 0,8,9,10,11,12,13,14,15
	mov v\n\().d[1], x17
	.endr
	ret

	.globl call_checked
call_checked:
	sub sp, sp, 160
	.irp n, 19,20,21,22,23,24,25,26,27,28,29,30
	str x\n, [sp, (\n - 11) * 8]
	.endr
	.irp n, 8,9,10,11,12,13,14,15
	str d\n, [sp, (\n - 8) * 8]
	.endr
	adrp x9, own_stack
	add x9, x9, :lo12:own_stack
	mov x10, sp
	stp x10, x2, [x9]
	mov sp, x2
	mov x16, x0
	ldp x4, x5, [x1, 32]
	ldp x2, x3, [x1, 16]
	ldp x0, x1, [x1]
	bl scramble
	.irp n, 19,20,21,22,23,24,25,26,27,28,29
	add x\n, x17, \n
	.endr
	.irp n, 8,9,10,11,12,13,14,15
	add x9, x17, \n
	mov v\n\().d[0], x9
	.endr
	blr x16
	ldr x17, =0xdeadbeefbaadf00d
	adrp x9, own_stack
	add x9, x9, :lo12:own_stack
	ldp x1, x2, [x9]
	sub x0, sp, x2
	.irp n, 8,9,10,11,12,13,14,15
	fmov x\n, d\n
	.endr
	.irp n, 8,9,10,11,12,13,14,15,19,20,21,22,23,24,25,26,27,28,29
	add x2, x17, \n
	eor x2, x2, x\n
	orr x0, x0, x2
	.endr
	mov sp, x1
	.irp n, 19,20,21,22,23,24,25,26,27,28,29,30
	ldr x\n, [sp, (\n - 11) * 8]
	.endr
	.irp n, 8,9,10,11,12,13,14,15
	ldr d\n, [sp, (\n - 8) * 8]
	.endr
	add sp, sp, 160
	ret

	.globl call_out
call_out:
	stp x29, x30, [sp, -16]!
	mov x17, sp
	tst x17, 15
	b.eq 1f
	udf 0
1:	blr x16
	bl scramble
	.irp n, 1,2,3,4,5,16
	mov x\n, x17
	.endr
	ldp x29, x30, [sp], 16
	ret
	.ltorg
#endif

	.bss
	.balign 16
own_stack:
	.zero 8
given_stack:
	.zero 8

	.section .note.GNU-stack,"",%progbits
