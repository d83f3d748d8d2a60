/* Starts from (x : 1), so every later value follows from the point and the key. */
#include "ladder.h"

void ladder_start(ladder *l)
{
    l->doubled.x = l->x;
    l->z = fe_one;
}
