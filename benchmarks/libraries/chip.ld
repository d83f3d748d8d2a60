/* A chip with its flash at 0 and two RAMs, the second of which holds the key store. */
MEMORY {
    flash (rx) : ORIGIN = 0, LENGTH = 512K
    vault (rw) : ORIGIN = 0x10000000, LENGTH = 4K
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

SECTIONS {
    .text : { *(.text .text.* .rodata .rodata.*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .vault (NOLOAD) : { *(.vault) } > vault
    .data : { *(.data .data.*) } > ram AT > flash
    .bss (NOLOAD) : { *(.bss .bss.* COMMON) } > ram
    .heap (NOLOAD) : ALIGN(8) { end = .; . += 16K; } > ram
}
