/* Our generator alone, in memory that an --elf image leaves free. No start-up code runs for it. */
MEMORY {
    flash (rx) : ORIGIN = __flash_start, LENGTH = __flash_size
    ram (rw) : ORIGIN = __ram_start, LENGTH = __ram_size
}

SECTIONS {
    .text : { *(.text .text.* .rodata .rodata.*) } > flash
    .bss (NOLOAD) : { *(.bss .bss.*) } > ram
    /DISCARD/ : { *(.vectors .reset .data .data.* .ARM.exidx* .ARM.extab*) }
}
