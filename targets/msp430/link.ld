/* MSP430FR5969. Pointers are 16 bits wide, so only the FRAM below the vectors is used.
 *
 * 0xFF80-0xFF8B hold the JTAG, bootloader and IP-protection signatures, and anything but 0xFF there
 * can lock the chip. No region covers them, and the reset vector has a segment of its own so that
 * the gap is never padded.
 */
ENTRY(_start)

MEMORY {
    flash (rx) : ORIGIN = __flash_start, LENGTH = 0xFF80 - __flash_start
    reset (r)  : ORIGIN = 0xFFFE, LENGTH = 2
    ram (rw)   : ORIGIN = __ram_start, LENGTH = __ram_size
}

PHDRS {
    text PT_LOAD;
    data PT_LOAD;
    bss PT_LOAD;
    reset PT_LOAD;
}

SECTIONS {
    .text : { *(.text .text.*) } > flash :text
    .rodata : { *(.rodata .rodata.*) . = ALIGN(2); } > flash :text

    .data : ALIGN(2) {
        __data_start = .;
        INCLUDE constructors.ld
        *(.data .data.*)
        . = ALIGN(2);
        __data_end = .;
    } > ram AT> flash :data
    __data_load = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(2) {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(2);
        __bss_end = .;
    } > ram AT> ram :bss

    __stack_limit = __bss_end;
    __stack_top = ORIGIN(ram) + LENGTH(ram);

    .reset : { KEEP(*(.reset)) } > reset :reset
}
