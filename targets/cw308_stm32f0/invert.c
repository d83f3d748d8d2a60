/* A board's own field may list this file alone for its inversion, which is then Fermat's.
 * The GCD is six times as fast: list gcd.c, divsteps.S and transform.S instead. */
#include "../common/invert.c"
