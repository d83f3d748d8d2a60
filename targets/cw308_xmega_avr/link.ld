/* AVR tools tell data addresses from code addresses by adding 0x800000. */
MEMORY {
    flash (rx) : ORIGIN = __flash_start, LENGTH = __flash_size
    ram (rw) : ORIGIN = 0x800000 + __ram_start, LENGTH = __ram_size
}

ENTRY(reset)

SECTIONS {
    .text : {
        KEEP(*(.reset))
        *(.progmem .progmem.*)
        . = ALIGN(2);
        *(.text .text.*)
    } > flash

    /* LD cannot reach flash, so constants are copied to RAM too. */
    .data : {
        __data_start = .;
        INCLUDE constructors.ld
        *(.rodata .rodata.* .data .data.*)
        __data_end = .;
    } > ram AT > flash
    __data_load = LOADADDR(.data);

    .bss (NOLOAD) : {
        *(.bss .bss.* COMMON)
        __bss_end = .;
    } > ram AT > ram

    /* avr-libc's heap, if outside code links that. An end of 0 lets it grow up to the stack. */
    PROVIDE(__heap_start = __bss_end);
    PROVIDE(__heap_end = 0);
    __stack_limit = __bss_end;
    __stack_top = ORIGIN(ram) + LENGTH(ram);
}
