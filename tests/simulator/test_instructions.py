"""Each instruction's result against exact arithmetic in Python."""

import itertools
import math
import random
import struct
from fractions import Fraction

import pytest

MASK = 2**32 - 1
SIGN = 2**31
INTEGERS = [0, 1, 2, 31, 33, 0x7FFFFFFF, SIGN, SIGN + 1, MASK, MASK - 6, 0x12345678]


def signed(word):
    return word - 2**32 * (word >= SIGN)


def quotient(a, b):
    return math.trunc(Fraction(a, b)) if b else -1


INTEGER_OPERATIONS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "sll": lambda a, b: a << b % 32,
    "srl": lambda a, b: a >> b % 32,
    "sra": lambda a, b: signed(a) >> b % 32,
    "slt": lambda a, b: signed(a) < signed(b),
    "sltu": lambda a, b: a < b,
    "xor": lambda a, b: a ^ b,
    "or": lambda a, b: a | b,
    "and": lambda a, b: a & b,
    "mul": lambda a, b: a * b,
    "mulh": lambda a, b: signed(a) * signed(b) >> 32,
    "mulhsu": lambda a, b: signed(a) * b >> 32,
    "mulhu": lambda a, b: a * b >> 32,
    "div": lambda a, b: quotient(signed(a), signed(b)),
    "divu": quotient,
    "rem": lambda a, b: signed(a) - quotient(signed(a), signed(b)) * signed(b),
    "remu": lambda a, b: a - quotient(a, b) * b,
}


def for_each(operands, code):
    """Assembly that runs `code` with each triple in a1, a2 and a3."""
    words = "\n".join(f".word {a}, {b}, {c}" for a, b, c in operands)
    return f"""
        la s3, 8f; la s4, 9f
    7:  lw a1, 0(s3); lw a2, 4(s3); lw a3, 8(s3)
        {code}
        addi s3, s3, 12; bgeu s3, s4, 6f; j 7b
    6:  ret
        .balign 4
    8:  {words}
    9:
    """


def test_integer_arithmetic(printed):
    pairs = list(itertools.product(INTEGERS, repeat=2))
    code = "\n".join(f"{name} a4, a1, a2; print a4" for name in INTEGER_OPERATIONS)
    expected = [f(a, b) & MASK for a, b in pairs for f in INTEGER_OPERATIONS.values()]
    assert printed(for_each([(a, b, 0) for a, b in pairs], code)) == expected


def test_immediates(printed):
    cases = [(name, n) for name in ("sll", "srl", "sra") for n in (0, 1, 31)]
    cases += itertools.product(["add", "slt", "sltu", "xor", "or", "and"], [-2048, -1, 5, 2047])
    code = "\n".join(f"{f'{name}i'.replace('ui', 'iu')} a4, a1, {n}; print a4" for name, n in cases)
    expected = [INTEGER_OPERATIONS[name](a, n & MASK) & MASK for a in INTEGERS for name, n in cases]
    assert printed(for_each([(a, 0, 0) for a in INTEGERS], code)) == expected


def test_branches(printed):
    tests = {"beq": int.__eq__, "bltu": int.__lt__, "blt": lambda a, b: signed(a) < signed(b)}
    opposites = {"beq": "bne", "bltu": "bgeu", "blt": "bge"}
    pairs = list(itertools.product(INTEGERS, repeat=2))
    code = "\n".join(
        f"li a4, 1; {branch} a1, a2, 1f; li a4, 0; 1: print a4"
        for name in tests
        for branch in (name, opposites[name])
    )
    expected = [x for a, b in pairs for f in tests.values() for x in (f(a, b), not f(a, b))]
    assert printed(for_each([(a, b, 0) for a, b in pairs], code)) == expected


@pytest.mark.parametrize("base", [0x10000100, 0x1C040000])
def test_loads_and_stores_of_each_width_and_alignment(printed, base):
    memory = bytearray(bytes([0x81, 0x02, 0xF3, 0x74]) * 3)
    code = [f"li a1, {base}; li a2, 0x74f30281; sw a2, 0(a1); sw a2, 4(a1); sw a2, 8(a1)"]
    expected = []
    for offset, (store, size) in itertools.product(range(4), [("sb", 1), ("sh", 2), ("sw", 4)]):
        value = 0x9E3779B1 * (4 * offset + size) & MASK
        code.append(f"li a2, {value}; {store} a2, {offset + 1}(a1)")
        memory[offset + 1 : offset + 1 + size] = value.to_bytes(4, "little")[:size]
        for load, layout in {"lb": "b", "lbu": "B", "lh": "h", "lhu": "H", "lw": "I"}.items():
            code.append(f"{load} a4, {offset + 2}(a1); print a4")
            expected.append(struct.unpack_from(f"<{layout}", memory, offset + 2)[0] & MASK)
    assert printed("\n".join(code)) == expected


def test_compressed_instructions_equal_their_full_forms(printed, tmp_path):
    rng = random.Random(0)
    code = ["mv s5, ra; mv s6, a0; li sp, 0x10008000; mv a0, sp"]
    for _ in range(600):
        x, y = rng.choices(["a1", "a2", "a3", "a4", "a5"], k=2)
        gap, step = 2 * rng.randrange(1000), 16 * rng.randint(1, 31)
        choices = [
            f"{rng.choice(['addi', 'andi'])} {x}, {x}, {rng.randint(-32, 31)}",
            f"{rng.choice(['slli', 'srli', 'srai'])} {x}, {x}, {rng.randint(1, 31)}",
            f"{rng.choice(['add', 'sub', 'xor', 'or', 'and'])} {x}, {x}, {y}",
            f"li {x}, {rng.randint(-32, 31)}",
            f"lui {x}, {rng.choice([*range(1, 32), *range(0xFFFE0, 0x100000)])}",
            f"mv {x}, {y}",
            f"addi {x}, sp, {4 * rng.randint(1, 255)}",
            f"addi sp, sp, -{step}; mv {x}, sp; addi sp, sp, {step}; xor {x}, {x}, sp",
            f"sw {y}, {4 * rng.randrange(64)}(sp); lw {x}, {4 * rng.randrange(32)}(a0)",
            f"sw {y}, {4 * rng.randrange(32)}(a0); lw {x}, {4 * rng.randrange(64)}(sp)",
            f"{rng.choice(['j', 'jal'])} 2f; 1: j 3f; .space {gap}; 2: j 1b; 3:",
            f"beqz {x}, 2f; 1: j 3f; .space {gap % 240}; 2: li {x}, 9; bnez {x}, 1b; 3:",
            "la t0, 1f; jalr t0; .word 0; 1:",
        ]
        code.append(f"{rng.choice(choices)}; print {x}")
    body = "\n".join([*code, "mv ra, s5; mv a0, s6"])
    sizes, results = [], []
    for option in ("rvc", "norvc"):
        results.append(printed(f".option {option}\n{body}"))
        sizes.append((tmp_path / "bare.elf").stat().st_size)
    assert results[0] == results[1]
    assert len(set(results[0])) > 100
    assert sizes[0] < sizes[1] - 1200


INEXACT, UNDERFLOW, OVERFLOW, BY_ZERO, INVALID = 1, 2, 4, 8, 16
INFINITY, NAN, SIGNALLING, ONE = 0x7F800000, 0x7FC00000, 0x7F800001, 0x3F800000
MODES = {
    "rne": round,
    "rtz": math.trunc,
    "rdn": math.floor,
    "rup": math.ceil,
    "rmm": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}


def value_of(bits):
    return Fraction(struct.unpack("<f", struct.pack("<I", bits))[0])


def to_float(exact, mode):
    """Return the bits and the flags that IEEE 754 prescribes for a non-zero value."""
    size, sign = abs(exact), SIGN * (exact < 0)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent

    def rounded(exponent):
        unit = Fraction(2) ** (exponent - 23)
        return abs(MODES[mode](exact / unit)) * unit

    result, unbounded = rounded(max(exponent, -126)), rounded(exponent)
    if unbounded >= 2**128:
        stays_finite = mode in ("rtz", "rup" if sign else "rdn")
        return sign | INFINITY - stays_finite, OVERFLOW | INEXACT
    flags = INEXACT | UNDERFLOW * (unbounded < Fraction(2) ** -126) if result != size else 0
    return sign | struct.unpack("<I", struct.pack("<f", result))[0], flags


def to_integer(exact, mode, least, most):
    whole = MODES[mode](exact)
    if not least <= whole <= most:
        return (least if whole < least else most) & MASK, INVALID
    return whole & MASK, INEXACT * (whole != exact)


def root(x):
    """The square root, or a number that no rounding to 24 bits can tell from it."""
    scaled = x * 4**200
    whole = math.isqrt(int(scaled))
    return (whole + Fraction(whole * whole != scaled, 2)) / 2**200


FLOAT_OPERATIONS = {
    "fadd.s a4, a1, a2": lambda a, b, c: a + b,
    "fsub.s a4, a1, a2": lambda a, b, c: a - b,
    "fmul.s a4, a1, a2": lambda a, b, c: a * b,
    "fdiv.s a4, a1, a2": lambda a, b, c: a / b,
    "fabs.s a4, a1; fsqrt.s a4, a4": lambda a, b, c: root(abs(a)),
    "fmadd.s a4, a1, a2, a3": lambda a, b, c: a * b + c,
    "fmsub.s a4, a1, a2, a3": lambda a, b, c: a * b - c,
    "fnmsub.s a4, a1, a2, a3": lambda a, b, c: c - a * b,
    "fnmadd.s a4, a1, a2, a3": lambda a, b, c: -a * b - c,
}


@pytest.mark.parametrize("mode", MODES)
def test_float_results_and_flags_are_correctly_rounded(printed, mode):
    rng = random.Random(mode)

    def number():
        exponent = rng.choice([0, 0, 1, 63, 64, 103, 126, 127, 127, 128, 150, 151, 158, 190, 254])
        fraction = rng.choice(
            [1, 3, 2**22, 2**23 - 1, rng.getrandbits(23), rng.getrandbits(3) << 20]
        )
        return rng.choice([0, SIGN]) | exponent << 23 | (fraction or exponent == 0)

    triples = [(number(), number(), number()) for _ in range(400)]
    # Rounding this fused sum to double first would give the wrong neighbour.
    triples.append((0x3F800800, 0x3F800800, 0x0D800000))
    conversions = ["fcvt.w.s a4, a1", "fcvt.wu.s a4, a1", "fcvt.s.w a4, a1", "fcvt.s.wu a4, a1"]
    # Alternate between the mode in the instruction and the one in the register.
    code = f"csrwi frm, {list(MODES).index(mode)}\n" + "\n".join(
        f"{line}, {mode if index % 2 else 'dyn'}; csrrwi a5, fflags, 0; print a4; print a5"
        for index, line in enumerate([*FLOAT_OPERATIONS, *conversions])
    )
    expected = []
    for triple in triples:
        values = list(map(value_of, triple))
        for operation in FLOAT_OPERATIONS.values():
            exact = operation(*values)
            expected += to_float(exact, mode) if exact else (SIGN * (mode == "rdn"), 0)
        expected += to_integer(values[0], mode, -SIGN, SIGN - 1)
        expected += to_integer(values[0], mode, 0, MASK)
        expected += to_float(Fraction(signed(triple[0])), mode)
        expected += to_float(Fraction(triple[0]), mode)
    assert printed(for_each(triples, code)) == expected


SPECIAL_CASES = [
    ("fadd.s", [INFINITY, SIGN | INFINITY], NAN, INVALID),
    ("fadd.s", [INFINITY, ONE], INFINITY, 0),
    ("fadd.s", [SIGN | NAN | 5, ONE], NAN, 0),
    ("fadd.s", [SIGNALLING, ONE], NAN, INVALID),
    ("fadd.s", [SIGN, SIGN], SIGN, 0),
    ("fadd.s", [SIGN, 0], 0, 0),
    ("fmul.s", [INFINITY, 0], NAN, INVALID),
    ("fmul.s", [SIGN | ONE, 0], SIGN, 0),
    ("fdiv.s", [SIGN | ONE, 0], SIGN | INFINITY, BY_ZERO),
    ("fdiv.s", [INFINITY, 0], INFINITY, 0),
    ("fdiv.s", [0, 0], NAN, INVALID),
    ("fsqrt.s", [SIGN | ONE], NAN, INVALID),
    ("fsqrt.s", [SIGN], SIGN, 0),
    ("fsqrt.s", [NAN], NAN, 0),
    ("fmadd.s", [INFINITY, 0, NAN], NAN, INVALID),
    ("fmadd.s", [NAN, 0, SIGNALLING], NAN, INVALID),
    ("fmadd.s", [ONE, ONE, NAN], NAN, 0),
    ("fmsub.s", [INFINITY, ONE, INFINITY], NAN, INVALID),
    ("fmin.s", [0, SIGN], SIGN, 0),
    ("fmax.s", [SIGN, 0], 0, 0),
    ("fmin.s", [NAN, ONE], ONE, 0),
    ("fmax.s", [ONE, SIGNALLING], ONE, INVALID),
    ("fmax.s", [NAN | 1, NAN | 2], NAN, 0),
    ("fmax.s", [SIGN | ONE, ONE], ONE, 0),
    ("feq.s", [0, SIGN], 1, 0),
    ("feq.s", [NAN, NAN], 0, 0),
    ("feq.s", [SIGNALLING, 0], 0, INVALID),
    ("flt.s", [NAN, ONE], 0, INVALID),
    ("flt.s", [ONE, ONE], 0, 0),
    ("fle.s", [ONE, ONE], 1, 0),
    ("fcvt.w.s", [SIGN | NAN], SIGN - 1, INVALID),
    ("fcvt.w.s", [SIGN | INFINITY], SIGN, INVALID),
    ("fcvt.wu.s", [NAN], MASK, INVALID),
    ("fsgnj.s", [SIGNALLING, SIGN], SIGN | SIGNALLING, 0),
    ("fsgnjn.s", [SIGN | ONE, SIGN], ONE, 0),
    ("fsgnjx.s", [SIGN | ONE, SIGN], ONE, 0),
    *(
        ("fclass.s", [bits], 1 << index, 0)
        for index, bits in enumerate(
            [SIGN | INFINITY, SIGN | ONE, SIGN | 1, SIGN, 0, 1, ONE, INFINITY, SIGNALLING, NAN]
        )
    ),
]


def test_zeros_infinities_and_nans(printed):
    code = []
    for name, operands, _, _ in SPECIAL_CASES:
        registers = [f"a{index + 1}" for index in range(len(operands))]
        code += [f"li {name}, {bits}" for name, bits in zip(registers, operands, strict=True)]
        code.append(f"{name} a4, {', '.join(registers)}; csrrwi a5, fflags, 0; print a4; print a5")
    results = iter(printed("\n".join(code)))
    assert [(*case[:2], next(results), next(results)) for case in SPECIAL_CASES] == SPECIAL_CASES


def test_control_registers_and_counters(printed):
    code = """
        li t0, 0x65; csrw fcsr, t0; csrr a1, frm; print a1; csrci fflags, 1; csrr a1, fcsr; print a1
        csrw fcsr, zero; csrwi mscratch, 9; csrsi mscratch, 2; csrr a1, mscratch; print a1
        csrwi 0xcc1, 0; li t0, 0x62; csrw 0xcc0, t0; csrw 0x79f, zero; csrwi 0xcc1, 1
        lw t0, 0(s0); lw t1, 4(s0); sw t0, 0(s0); nop; csrwi 0xcc1, 0; lw t0, 0(s0)
        csrr a1, 0x781; print a1; csrr a1, 0x785; print a1; csrr a1, 0x786; print a1
    """
    assert printed(code) == [3, 0x64, 11, 5, 2, 1]


def test_test_and_set_returns_the_word_and_fills_it(printed):
    code = "li t0, 5; sw t0, 8(s0); lui t1, 0x10100; lw a1, 8(t1); print a1; lw a1, 8(s0); print a1"
    assert printed(code) == [5, MASK]


def test_code_that_is_overwritten_is_decoded_again(printed):
    code = """
        .option norvc
        li a2, 2
    1:  li a1, 7
        print a1
        la t0, 1b; lw t1, 2f; sw t1, 0(t0); fence.i; addi a2, a2, -1; bnez a2, 1b; ret
    2:  li a1, 8
    """
    assert printed(code) == [7, 8]
