// Never run: a test makes up a sample in `leaf`. There are no frame pointers, only the tables.
    .text
    .type leaf, %function
leaf:
    .cfi_startproc
    ret
    .cfi_endproc
    .size leaf, . - leaf

    .type middle, %function
middle:
    .cfi_startproc
    str x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    bl leaf
    brk #0
    .cfi_endproc
    .size middle, . - middle

    .type root, %function
root:
    .cfi_startproc
    .cfi_undefined x30
    bl middle
    brk #0
    .cfi_endproc
    .size root, . - root
