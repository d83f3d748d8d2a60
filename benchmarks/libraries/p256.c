/* Mbed TLS's ECDH on P-256. It randomizes its coordinates, and refuses a point that is off the curve. */
#include "mbedtls/ecdh.h"

static mbedtls_ecp_group group;

/* The chip's generator, which ladderlab replaces. */
__attribute__((noipa)) int chip_random(void *context, unsigned char *bytes, size_t length)
{
    (void)context;
    while (length--)
        *bytes++ = (unsigned char)*(volatile uint32_t *)0x50060808;
    return 0;
}

__attribute__((noipa)) int load_curve(void)
{
    mbedtls_ecp_group_init(&group);
    return mbedtls_ecp_group_load(&group, MBEDTLS_ECP_DP_SECP256R1);
}

__attribute__((noipa)) int agree(uint8_t shared[32], const uint8_t key[32], const uint8_t point[65])
{
    mbedtls_mpi d, z;
    mbedtls_ecp_point q;

    mbedtls_mpi_init(&d);
    mbedtls_mpi_init(&z);
    mbedtls_ecp_point_init(&q);
    int failed = mbedtls_mpi_read_binary(&d, key, 32) || mbedtls_ecp_point_read_binary(&group, &q, point, 65) ||
                 mbedtls_ecdh_compute_shared(&group, &z, &q, &d, chip_random, NULL) ||
                 mbedtls_mpi_write_binary(&z, shared, 32);
    mbedtls_ecp_point_free(&q);
    mbedtls_mpi_free(&z);
    mbedtls_mpi_free(&d);
    return failed;
}

int main(void)
{
    static uint8_t shared[32], key[32], point[65];

    return load_curve() || agree(shared, key, point);
}
