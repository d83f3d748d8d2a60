/* Each field routine behind the standard calling convention, which a target's own routines need not follow. */
#include "field.h"

void probe_add(fe *r, const fe *a, const fe *b) { fe_add(r, a, b); }
void probe_sub(fe *r, const fe *a, const fe *b) { fe_sub(r, a, b); }
void probe_mul(fe *r, const fe *a, const fe *b) { fe_mul(r, a, b); }
void probe_sqr(fe *r, const fe *a) { fe_sqr(r, a); }
void probe_invert(fe *r, const fe *a) { fe_invert(r, a); }
void probe_cswap(point *p, point *q, unsigned swap) { point_cswap(p, q, swap); }
#if FIELD_IS_LAZY
void probe_mul_a24_add(fe *r, const fe *a, const fe *b) { fe_mul_a24_add(r, a, b); }
void probe_reduce(fe *r) { fe_reduce(r); }
#endif
