/* MSP430FR5969. Pointers are 16 bits wide, so only the FRAM below the vectors is used.
 *
 * 0xFF80-0xFF8B hold the JTAG, bootloader and IP-protection signatures, and anything but 0xFF there
 * can lock the chip. No region covers them, and the reset vector has a segment of its own so that
 * the gap is never padded.
 */
ENTRY(_start)

MEMORY {
    FLASH (rx) : ORIGIN = __flash_start, LENGTH = 0xFF80 - __flash_start
    RESET (r)  : ORIGIN = 0xFFFE, LENGTH = 2
    RAM (rw)   : ORIGIN = __ram_start, LENGTH = __ram_size
}

PHDRS {
    text PT_LOAD;
    data PT_LOAD;
    bss PT_LOAD;
    reset PT_LOAD;
}

SECTIONS {
    .text : { *(.text .text.*) } > FLASH :text
    .rodata : { *(.rodata .rodata.*) . = ALIGN(2); } > FLASH :text

    .data : ALIGN(2) {
        __data_start = .;
        *(.data .data.*)
        . = ALIGN(2);
        __data_end = .;
    } > RAM AT> FLASH :data
    __data_load = LOADADDR(.data);

    .bss (NOLOAD) : ALIGN(2) {
        __bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(2);
        __bss_end = .;
    } > RAM AT> RAM :bss

    __stack_limit = __bss_end;
    __stack_top = ORIGIN(RAM) + LENGTH(RAM);

    .reset : { KEEP(*(.reset)) } > RESET :reset
}
