/* call.S for Microsoft's convention. */
	.intel_syntax noprefix
	.text
/* Changes every caller-saved register but rax, rcx, rdx, r8, r9, r11 and xmm0, and the upper halves of all vectors. */
scramble:
	movabs r10, 0xdeadbeefbaadf00d
	vmovq xmm1, r10
	vpbroadcastq ymm1, xmm1
	.irp n, 2,3,4,5
	vmovdqa ymm\n, ymm1
	.endr
	.irp n, 0,6,7,8,9,10,11,12,13,14,15
	vinsertf128 ymm\n, ymm\n, xmm1, 1
	.endr
	ret

	.globl call_checked
call_checked:
	.irp r, rbx,rbp,rsi,rdi,r12,r13,r14,r15
	push \r
	.endr
	sub rsp, 160
	.irp n, 6,7,8,9,10,11,12,13,14,15
	vmovdqu [rsp + (\n - 6) * 16], xmm\n
	.endr
	mov [rip + own_stack], rsp
	/* The shadow space, and two arguments. */
	lea rsp, [r8 - 48]
	mov [rip + given_stack], rsp
	mov r11, rcx
	mov rax, rdx
	.irp n, 32,40
	mov rcx, [rax + \n]
	mov [rsp + \n], rcx
	.endr
	.set n, 0
	.irp r, rcx,rdx,r8,r9
	mov \r, [rax + n]
	.set n, n + 8
	.endr
	.irp n, 6,7,8,9,10,11,12,13,14,15
	vmovdqu xmm\n, [rip + patterns + \n]
	.endr
	call scramble
	vmovdqa ymm0, ymm1
	.set n, 1
	.irp r, rbx,rbp,rsi,rdi,r12,r13,r14,r15,rax
	lea \r, [r10 + n]
	.set n, n + 1
	.endr
	call r11
	movabs r10, 0xdeadbeefbaadf00d
	mov rax, rsp
	sub rax, [rip + given_stack]
	.irp r, rbx,rbp,rsi,rdi,r12,r13,r14,r15
	inc r10
	xor \r, r10
	or rax, \r
	.endr
	.irp n, 6,7,8,9,10,11,12,13,14,15
	vpcmpeqb xmm0, xmm\n, [rip + patterns + \n]
	vpmovmskb ecx, xmm0
	xor ecx, 0xffff
	or rax, rcx
	.endr
	mov rsp, [rip + own_stack]
	vzeroupper
	.irp n, 6,7,8,9,10,11,12,13,14,15
	vmovdqu xmm\n, [rsp + (\n - 6) * 16]
	.endr
	add rsp, 160
	.irp r, r15,r14,r13,r12,rdi,rsi,rbp,rbx
	pop \r
	.endr
	ret

	.globl call_out
call_out:
	sub rsp, 40
	test spl, 15
	jz 1f
	ud2
1:	call r11
	call scramble
	.irp r, rcx,rdx,r8,r9,r11
	mov \r, r10
	.endr
	add rsp, 40
	/* The shadow space is the callee's. */
	.irp n, 8,16,24,32
	mov [rsp + \n], r10
	.endr
	ret

patterns:
	.ascii "Each vector holds other letters."

	.bss
	.balign 16
own_stack:
	.zero 8
given_stack:
	.zero 8
