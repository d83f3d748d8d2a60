/* x Z gets the factor that Z got. That takes x out of the ladder, and costs nothing more. */
#include "ladder.h"

void ladder_difference(ladder *l)
{
    fe_mul(&l->difference, &l->difference, &l->scratch[2]);
}
