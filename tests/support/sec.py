"""Independent answers on the Weierstrass curves: `cryptography`'s, and textbook arithmetic for secp160r1."""

from cryptography.hazmat.primitives.asymmetric import ec

_KNOWN = {"secp192r1": ec.SECP192R1, "secp224r1": ec.SECP224R1, "secp256r1": ec.SECP256R1}


def product(curve, key, point):
    """The key times the uncompressed point, in that form."""
    size, number = curve.element_bytes, int.from_bytes(key)
    x, y = _jacobian(curve, number, int.from_bytes(point[1 : size + 1]), int.from_bytes(point[size + 1 :]))
    if curve.name in _KNOWN:
        private = ec.derive_private_key(number, _KNOWN[curve.name]())
        peer = ec.EllipticCurvePublicKey.from_encoded_point(private.curve, point)
        assert private.exchange(ec.ECDH(), peer) == x.to_bytes(size)
    return b"\4" + x.to_bytes(size) + y.to_bytes(size)


def public_key(curve, key):
    """`cryptography`'s public key, which has a y too. It is None on a curve that it lacks."""
    if curve.name not in _KNOWN:
        return None
    numbers = ec.derive_private_key(int.from_bytes(key), _KNOWN[curve.name]()).public_key().public_numbers()
    return b"\4" + numbers.x.to_bytes(curve.element_bytes) + numbers.y.to_bytes(curve.element_bytes)


def _jacobian(curve, number, x, y):
    """Doubles and adds in Jacobian coordinates. Below the order, no addition is a special case."""
    p, (X, Y, Z) = curve.p, (x, y, 1)
    for bit in f"{number:b}"[1:]:
        m, s = 3 * (X * X - Z**4) % p, 4 * X * Y * Y % p
        X = (m * m - 2 * s) % p
        Y, Z = (m * (s - X) - 8 * Y**4) % p, 2 * Y * Z % p
        if bit == "1":
            h, r = (x * Z * Z - X) % p, (y * Z**3 - Y) % p
            v = X * h * h % p
            X = (r * r - h**3 - 2 * v) % p
            Y, Z = (r * (v - X) - Y * h**3) % p, Z * h % p
    return X * pow(Z, -2, p) % p, Y * pow(Z, -3, p) % p
