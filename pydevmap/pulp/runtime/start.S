/* The fabric controller enters at _start, starts the cluster and halts. */
    .section .text.start, "ax"
    .globl _start
_start:
    li   t0, 0x10201400         /* enable the instruction cache */
    li   t1, -1
    sw   t1, 0(t0)
    li   t0, 0x10200040         /* a boot address for each core */
    la   t1, core_start
    addi t2, t0, 4 * CORES
1:  sw   t1, 0(t0)
    addi t0, t0, 4
    bne  t0, t2, 1b
    li   t0, 0x10200008         /* let them all fetch */
    li   t1, (1 << CORES) - 1
    sw   t1, 0(t0)
2:  wfi
    j    2b

    .balign 256
core_start:
    csrr s0, mhartid
    lui  t0, %hi(__stack_step)
    addi t0, t0, %lo(__stack_step)
    mul  t0, t0, s0
    la   t1, __stack_top
    sub  sp, t1, t0
    li   gp, 0

    /* Each core keeps its threadprivate variables at the top of its stack. */
    lui  t0, %hi(__private_size)
    addi t0, t0, %lo(__private_size)
    mv   a2, sp
    sub  sp, sp, t0
    mv   tp, sp
    mv   a0, sp
    lui  t0, %hi(__private_image_size)
    addi t0, t0, %lo(__private_image_size)
    add  a1, a0, t0
    la   a3, __private_image
    jal  initialise

    /* The workers touch no global data before their first job. */
    bnez s0, 1f
    la   a0, __data
    la   a1, __data_end
    la   a2, __bss_end
    la   a3, __data_image
    jal  initialise
1:  mv   a0, s0
    j    rt_core_entry

/* Copies words from a3 to [a0, a1), then clears [a1, a2). */
initialise:
    bgeu a0, a1, 2f
    lw   t0, 0(a3)
    addi a3, a3, 4
    sw   t0, 0(a0)
    addi a0, a0, 4
    j    initialise
1:  sw   zero, 0(a0)
    addi a0, a0, 4
2:  bltu a0, a2, 1b
    ret

/* rt_call_with_many(int *thread, int count, void **captures, body): calls a
   region's body with more captures than the six that fit in registers. */
    .section .text.rt_call_with_many, "ax"
    .globl rt_call_with_many
rt_call_with_many:
    addi sp, sp, -16
    sw   ra, 12(sp)
    sw   s0, 8(sp)
    mv   s0, sp
    addi t0, a1, -6
    slli t0, t0, 2
    addi t1, t0, 15
    andi t1, t1, -16
    sub  sp, sp, t1
1:  addi t0, t0, -4
    add  t1, a2, t0
    lw   t2, 24(t1)
    add  t1, sp, t0
    sw   t2, 0(t1)
    bnez t0, 1b
    mv   t0, a3
    mv   a1, a0
    lw   a7, 20(a2)
    lw   a6, 16(a2)
    lw   a5, 12(a2)
    lw   a4, 8(a2)
    lw   a3, 4(a2)
    lw   a2, 0(a2)
    jalr t0
    mv   sp, s0
    lw   ra, 12(sp)
    lw   s0, 8(sp)
    addi sp, sp, 16
    ret
