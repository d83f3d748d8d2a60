/* Each step multiplies by the public x, as that of Wenger, Unterluggauer and Werner does. */
#include "ladder.h"

void ladder_difference(ladder *l)
{
    fe_mul(&l->difference, &l->x, &l->z);
}
