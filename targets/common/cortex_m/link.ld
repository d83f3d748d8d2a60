/* Every Cortex-M board. The build defines the memory's bounds from target.toml. */
MEMORY
{
    flash (rx) : ORIGIN = __flash_start, LENGTH = __flash_size
    ram (rw) : ORIGIN = __ram_start, LENGTH = __ram_size
}

ENTRY(reset_handler)

SECTIONS
{
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
    } > flash

    .rodata : {
        *(.rodata .rodata.*)
        . = ALIGN(4);
    } > flash

    .data : ALIGN(4) {
        __data_start = .;
        INCLUDE constructors.ld
        *(.data .data.*)
        . = ALIGN(4);
        __data_end = .;
    } > ram AT > flash
    __data_load = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(4) {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4);
        __bss_end = .;
    } > ram

    /* Where newlib's heap starts, if outside code links that. */
    PROVIDE(end = __bss_end);
    __stack_limit = __bss_end;
    __stack_top = ORIGIN(ram) + LENGTH(ram);

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) }
}
