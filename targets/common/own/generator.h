/* The harness is compiled with this where outside code has a generator, so that generator.c takes over the
 * restart which the main loop calls before each run. */
#ifndef __ASSEMBLER__
__attribute__((weak)) void random_restart(void);
#endif
