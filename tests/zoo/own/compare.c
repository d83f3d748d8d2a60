/* The flaw: the result is compared with zero byte by byte, and the comparison stops at the first difference. */
void ladder(unsigned char *, const unsigned char *, const unsigned char *);
volatile unsigned char is_contributory;

void x25519(unsigned char *out, const unsigned char *key, const unsigned char *point)
{
    unsigned char any = 0;
    ladder(out, key, point);
    for (int i = 0; i < 32; i++) {
        any |= ((volatile unsigned char *)out)[i];
#ifndef MENDED
        if (any)
            break;
#endif
    }
    is_contributory = any;
}
