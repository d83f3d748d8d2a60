/* The portable field follows the compiler's own calling convention. In a build with that field, this file
 * comes first in the search path, and so hides a board's field_calls.h. field.h describes the functions. */
void fe_add(fe *r, const fe *a, const fe *b);
void fe_sub(fe *r, const fe *a, const fe *b);
void fe_mul(fe *r, const fe *a, const fe *b);
void fe_sqr(fe *r, const fe *a);
void fe_mul_a24_add(fe *r, const fe *a, const fe *b);
void fe_reduce(fe *r);
void point_cswap(point *p, point *q, unsigned swap);
