"""A toy language whose phones are chords, and toy files in CMU Sphinx's formats."""

import struct

import numpy as np

RATE = 16000
CHORDS = {
    "A": (700, 1200),
    "I": (300, 2300),
    "U": (350, 800),
    "K": (1800, 3000),
    "S": (4200, 5500),
    "M": (1000, 3800),
}
DICTIONARY = {
    "kami": ["K A M I"],
    "kamu": ["K A M U"],
    "su": ["S U"],
    "sika": ["S I K A", "S U K A"],
    "mas": ["M A S"],
    "kus": ["K U S"],
}


def say(words, rng, *, stretch=1.0, dictionary=DICTIONARY):
    """Samples, and each word's (start, end, word, phones). `stretch` scales every frequency."""
    parts, spans = [np.zeros(RATE // 4)], []
    for word in words:
        start, phones = sum(map(len, parts)) / RATE, str(rng.choice(dictionary[word]))
        for phone in phones.split():
            t = np.arange(int(rng.uniform(0.07, 0.12) * RATE)) / RATE
            pitches = np.array(CHORDS[phone]) * stretch * rng.uniform(0.96, 1.04, 2)
            parts.append(0.1 * np.sin(2 * np.pi * np.outer(pitches, t)).sum(axis=0))
        spans.append((start, sum(map(len, parts)) / RATE, word, phones))
        parts.append(np.zeros(rng.choice([0, 0, RATE // 6])))
    samples = np.concatenate([*parts, np.zeros(RATE // 4)])
    return samples + rng.normal(0, 0.003, len(samples)), spans


def sentence(rng, n_words):
    return rng.choice(list(DICTIONARY), n_words).tolist()


def ints(*values):
    return struct.pack(f"<{len(values)}i", *values)


def s3_file(sizes, values):
    body = ints(*sizes, values.size) + values.astype("<f4").tobytes()
    total = 0
    for (word,) in struct.iter_unpack("<I", body):
        total = (total * 2**20 + total // 2**12 + word) % 2**32
    header = b"s3\nversion 1.0\nchksum0 yes\nendhdr\n"
    return header + ints(0x11223344) + body + struct.pack("<I", total)


def trie_file(model):
    """A model whose n-grams all have their suffixes listed, as a Sphinx trie."""
    unit, levels = np.log(1.0001), model.levels()
    rows = [
        sorted((tuple(g[::-1]), p / unit, b / unit) for g, p, b in zip(*x, strict=True))
        for x in ([column.tolist() for column in level] for level in levels)
    ]

    def first_children(order):
        parents = [row[0][:-1] for row in rows[order + 1]]
        return [sum(p < row[0] for p in parents) for row in rows[order]] + [len(parents)]

    def table(order, column):
        return np.resize([row[column] for row in rows[order]], 1 << 16).astype("<f4").tobytes()

    data = b"Trie Language Model" + bytes([model.order]) + ints(*model.counts, 1)
    data += b"".join(table(n, 1) + table(n, 2) for n in range(1, model.order - 1))
    data += table(model.order - 1, 1)
    for row, child in zip([*rows[0], (0, 0, 0)], first_children(0), strict=True):
        data += struct.pack("<ffI", row[1], row[2], child)
    for order in range(1, model.order):
        words = [row[0][-1] for row in rows[order]] + [0]
        fields = [(words, model.counts[0].bit_length()), (range(len(words)), 16)]
        if order + 1 < model.order:
            fields += [fields[1], (first_children(order), model.counts[order + 1].bit_length())]
        packed = n_bits = 0
        for at in range(len(words)):
            for values, width in fields:
                packed, n_bits = packed | values[at] << n_bits, n_bits + width
        data += packed.to_bytes((n_bits + 7) // 8 + 8, "little")
    names = "".join(f"{word}\0" for word in model.words).encode()
    return data + ints(len(names)) + names


PHONES = ["A", "K", "SIL"]
# Position, phone, left and right, with senones.
TRIPHONES = {(0, 0, 1, 1): (9, 1, 10), (1, 1, 2, 0): (11, 4, 12)}
N_SENONES, N_GAUSSIANS = 13, 4


def sphinx_files(rng, *, n_codebooks=3, text=False):
    """A random acoustic model, as file names and contents."""
    models = [
        ((int(name == "SIL"), 0, 0, 0), p, range(3 * p, 3 * p + 3)) for p, name in enumerate(PHONES)
    ]
    models += [(context, context[1], senones) for context, senones in TRIPHONES.items()]
    mdef = (
        b"BMDF" + ints(1, 4) + b"note" + ints(3, 5, 3, 9, N_SENONES, 3, 5, 3, 0, 2) + b"A\0K\0SIL\0"
    )
    mdef += b"".join(
        ints(at, matrix) + bytes(context) for at, (context, matrix, _) in enumerate(models)
    )
    mdef += ints(15) + np.array([senones for *_, senones in models], "<u2").tobytes()
    if text:
        lines = ["0.3", "3 n_base", "2 n_tri", "20 n_state_map", "13 n_tied_state"]
        lines += ["9 n_tied_ci_state", "3 n_tied_tmat", "# base lft rt p attrib tmat states"]
        lines += ["A - - - n/a 0 0 1 2 N", "K - - - n/a 1 3 4 5 N", "SIL - - - filler 2 6 7 8 N"]
        lines += ["A K K i n/a 0 9 1 10 N", "K SIL A b n/a 1 11 4 12 N"]
        mdef = "\n".join(lines).encode()
    sizes, shape = (n_codebooks, 3, N_GAUSSIANS, 13, 13, 13), (n_codebooks, 3, N_GAUSSIANS, 13)
    counts = np.tile(7 * np.eye(3, 4) + 3 * np.eye(3, 4, 1), (3, 1, 1))
    files = {
        "feat.params": b"-lowerf 130\n-upperf 6800\n-nfilt 25\n-transform dct\n-lifter 22\n",
        "mdef": mdef,
        "means": s3_file(sizes, rng.normal(0, 5, shape)),
        "variances": s3_file(sizes, rng.uniform(20, 90, shape)),
        "transition_matrices": s3_file((3, 3, 4), counts),
        "toy.dict": b"kak K A K\nka K A\nka(2) K A A\n",
    }
    codes = rng.integers(5, 40, (3, N_GAUSSIANS, N_SENONES), np.uint8)
    if text:
        weights = rng.uniform(1, 9, (N_SENONES, 3, N_GAUSSIANS))
        return files | {"mixture_weights": s3_file(weights.shape, weights)}
    header = ints(16) + b"cluster_count 0\0" + ints(0, N_GAUSSIANS, N_SENONES)
    return files | {"sendump": header + codes.tobytes()}
