/* Starts from (1 : 0) and (u : 1), so every later value follows from the point and the key. */
#include "ladder.h"

void ladder_start(ladder *l)
{
    fe_set(&l->doubled.x, 1);
    fe_set(&l->doubled.z, 0);
    l->added.x = l->u;
    fe_set(&l->added.z, 1);
}
