/* Stands in for the random generator of outside code. The build defines its NAME and PARAMETERS. */
#include "random.h"

/* Lets the host see that the code under test draws from here. */
uint8_t ladderlab_has_drawn;

#ifdef PARAMETERS
int generator(PARAMETERS) __asm__(NAME);

int generator(PARAMETERS)
{
    if (length)
        ladderlab_has_drawn = 1;
    random_bytes(buffer, (size_t)length);
    return 0;
}
#else
uint32_t generator(void) __asm__(NAME);

uint32_t generator(void)
{
    uint32_t word;
    ladderlab_has_drawn = 1;
    random_bytes((uint8_t *)&word, sizeof word);
    return word;
}
#endif
