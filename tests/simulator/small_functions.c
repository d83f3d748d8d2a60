/* Small functions that the tests call on every core. */
#include <stdint.h>

uint8_t load_byte(const volatile uint8_t *byte) { return *byte; }

/* table[index[1]] = table[index[0]] */
void copy_entry(volatile uint8_t *table, const uint8_t *index) { table[index[1]] = table[index[0]]; }

void spin(void)
{
    for (;;) /* ENDLESS */
        ;
}

void recurse(volatile uint8_t *outer)
{
    volatile uint8_t inner[16];
    inner[0] = *outer;
    if (inner[0] == 0)
        recurse(inner);
    *outer = inner[0];
}
