"""Damage that knows nothing of a format."""

EDGES = 0, 1, 2, 127, 128, 255, 256, 32767, 32768, 65535, 65536, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1


def damaged(rng, data, words=()):
    """Make one to three edits. `words` are bytes that mean something in the format."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 3])):
        start = rng.randint(0, len(data))
        end = start + rng.choice([1, 1, 2, 4, 20, 300])
        word = rng.choice([b"\n", b"\r", b"\0", b"\t", b" ", b"\xff", *words])
        width = rng.choice([1, 2, 4])
        end, new = rng.choice(
            [
                (end, b""),
                (len(data), b""),
                (start, word),
                (start + len(word), word),
                (start, word * rng.choice([2, 17, 300, 5000])),
                (start, data[start:end]),
                (end, rng.randbytes(end - start)),
                (start + 1, bytes(byte ^ (1 << rng.randrange(8)) for byte in data[start : start + 1])),
                (start + width, rng.choice(EDGES).to_bytes(4, "little")[:width]),
            ]
        )
        data[start:end] = new
    return bytes(data)
