/* The tables of constructors, for the start of a linker script's .data. own/start.c calls them. */
KEEP(*(.data.constructors))
__constructors_start = .;
KEEP(*(.preinit_array))
KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
KEEP(*(.init_array))
__constructors_end = .;
/* This older table is called from its end. */
KEEP(*(.ctors))
KEEP(*(SORT(.ctors.*)))
__ctors_stop = .;
