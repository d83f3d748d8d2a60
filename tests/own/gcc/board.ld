MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 512K
    tight (rw) : ORIGIN = 0x10000000, LENGTH = 64K
    ram (rw) : ORIGIN = 0x20004000, LENGTH = 192K
}

SECTIONS {
    .text : { *(.text .text.* .rodata .rodata.*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .data : { *(.data .data.*) } > ram AT > flash
    .bss (NOLOAD) : { *(.bss .bss.* COMMON) } > ram
    .stack (NOLOAD) : { . += 4K; } > ram
    .tight (NOLOAD) : { . += 32K; } > tight
}
