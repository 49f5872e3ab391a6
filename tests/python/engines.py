"""Random engines in Python's integers, as docs/random.md describes them."""

M32 = 2**32 - 1


def philox(key, low, high):
    x = [low & M32, low >> 32, high & M32, high >> 32]
    k = [key & M32, key >> 32]
    for _ in range(10):
        (hi0, lo0), (hi1, lo1) = divmod(0xD2511F53 * x[0], 2**32), divmod(0xCD9E8D57 * x[2], 2**32)
        x = [hi1 ^ x[1] ^ k[0], lo1, hi0 ^ x[3] ^ k[1], lo0]
        k = [k[0] + 0x9E3779B9 & M32, k[1] + 0xBB67AE85 & M32]
    return x


def state_words(seed, subsequence, count):
    return [word for block in range(-(-count // 4)) for word in philox(seed, 2**63 + block, subsequence)][
        :count
    ]


def xorwow(seed, subsequence):
    x, y, z, w, v, d = state_words(seed, subsequence, 6)
    x |= 128
    while True:
        t = x ^ x >> 2
        x, y, z, w, v = y, z, w, v, (v ^ v << 4 ^ t ^ t << 1) & M32
        d += 362437
        yield d + v & M32


def lfsr113(seed, subsequence):
    z = [word | 128 for word in state_words(seed, subsequence, 4)]
    shifts = [
        (6, 13, 2**32 - 2, 18),
        (2, 27, 2**32 - 8, 2),
        (13, 21, 2**32 - 16, 7),
        (3, 12, 2**32 - 128, 13),
    ]
    while True:
        z = [
            ((v & mask) << s ^ ((v << q ^ v) & M32) >> r) & M32
            for v, (q, r, mask, s) in zip(z, shifts, strict=True)
        ]
        yield z[0] ^ z[1] ^ z[2] ^ z[3]


def combined(seed, subsequence, moduli, factors):
    """The two halves' new terms."""
    words = state_words(seed, subsequence, 6)
    halves = [
        [1 + word % (m - 1) for word in words[3 * half : 3 * half + 3]] for half, m in enumerate(moduli)
    ]
    while True:
        for x, m, a in zip(halves, moduli, factors, strict=True):
            x[:] = x[1], x[2], (a[0] * x[0] + a[1] * x[1] + a[2] * x[2]) % m
        yield halves[0][2], halves[1][2]


def mrg32k3a(seed, subsequence):
    moduli = 2**32 - 209, 2**32 - 22853
    for x, y in combined(seed, subsequence, moduli, [(-810728, 1403580, 0), (-1370589, 0, 527612)]):
        z = (x - y - 1) % moduli[0]
        yield z + ((z >> 16) * 209 >> 16)


def mrg31k3p(seed, subsequence):
    moduli = 2**31 - 1, 2**31 - 21069
    for x, y in combined(seed, subsequence, moduli, [(2**7 + 1, 2**22, 0), (2**15 + 1, 0, 2**15)]):
        yield (x - y - 1) % moduli[0] * 2 + y % 2


def mtgp32_from(x):
    def linear(bits, columns):
        return (
            columns[0] * (bits & 1)
            ^ columns[1] * (bits >> 1 & 1)
            ^ columns[2] * (bits >> 2 & 1)
            ^ columns[3] * (bits >> 3 & 1)
        )

    while True:
        joined = x[0] & 0xFFF80000 ^ x[1]
        y = (joined ^ joined << 19 ^ x[88] >> 5) & M32
        y ^= linear(y, (0xABA4D62C, 0xBB076F87, 0x22000000, 0x95BA))
        yield y ^ linear(
            x[87] ^ x[87] >> 8 ^ x[87] >> 16 ^ x[87] >> 24, (0x6100000, 0x25D80000, 0x282C0000, 0x3302DE00)
        )
        x = [*x[1:], y]


def mtgp32(seed, subsequence):
    x = state_words(seed, subsequence, 351)
    return mtgp32_from([x[0] | 2**31, *x[1:]])
