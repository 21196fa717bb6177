"""The readers of C text agree with clang, and those of options with their writers."""

import re
import subprocess
from pathlib import Path

from hypothesis import example, given
from hypothesis import strategies as st

from pydevmap.emit.source.clauses import OutOfReach, Pragma, edited, without_own_clauses
from pydevmap.measure.opencl import options
from pydevmap.toolchain import embedded
from pydevmap.toolchain.compiler import find_clang
from pydevmap.toolchain.lexer import tokens_of

from .mutation import cases, texts_of

ESCAPES = [r"\n", r"\t", r"\\", r"\"", r"\'", r"\?", r"\e", r"\x9 ", r"\x0041 ", r"\101", r"\12"]
ESCAPES += [r"\u00e9", r"\U0001F600", r"\%", r"\\u", "\\\n"]
PLAIN = texts_of(*ESCAPES, "k", " ", "é", "'", "//", "/*", "R", "(", ")", "#").map('"{}"'.format)
RAW = texts_of("k", "\n", "\r\n", '"', ')"', "\\", r"\n", "'", "é", '\n# 7 "x"\n').map(
    'R"cl({})cl"'.format
)
LITERAL = st.lists(PLAIN | RAW, min_size=1, max_size=3).map("\n".join)
BETWEEN = ["'\"'", r"'\''", r"'\\'", "1'000", "1'0+'\"'", "'a\"'", "u8'\"'", '1 /* " */', "1\n\n\n"]


def clang(source, *flags):
    command = [find_clang(), "-xc++", "-std=c++20", "-w", *flags, "-o", "-", "-"]
    return subprocess.run(command, input=source.encode(), capture_output=True, check=True)


@cases(4)
@given(st.lists(st.tuples(st.sampled_from(BETWEEN), LITERAL), min_size=12, max_size=12))
@example([(other, f'"{escape}"') for other, escape in zip(BETWEEN * 2, ESCAPES, strict=False)])
def test_string_literals_hold_what_clang_stores(pairs):
    source = "".join(
        f'int n{n} = {other}; char s{n}[] = "<" {literal};\n'
        for n, (other, literal) in enumerate(pairs)
    )
    stored = re.findall(rb'^@s\d+ = .* c"(.*)\\00"', clang(source, "-S", "-emit-llvm").stdout, re.M)
    expected = [
        re.sub(rb"\\(\\|..)", lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text)
        for text in stored
    ]
    found = [embedded._joined(run) for run in embedded._runs(clang(source, "-E").stdout) if run]
    assert [text.code for text in found] == expected
    starts = re.finditer(r"char s\d", source)
    assert [text.lines[0] for text in found] == [
        source.count("\n", 0, s.start()) + 1 for s in starts
    ]


def test_many_attributes_do_not_hang_the_search_for_a_kernel():
    attributes = b"kernel " + b"__attribute__((a(1))) " * 200
    assert not embedded._KERNEL.search(attributes + b"int k() {")
    assert embedded._KERNEL.search(attributes + b"void k() {")


C_PIECES = [
    "a",
    "b1",
    " ",
    " ",
    "\n",
    "\r\n",
    "\\\n",
    "\\ \r\n",
    "#",
    "%:",
    "/* a\n */",
    "// a",
    "/",
]
C_PIECES += ['"a\\"//" ', "'\"' ", 'R"x(\n#a)")x" ', "1'0 ", " 1e+a ", "+", "(", "\t", "\f", "*/ "]
C_PIECES += [" don't\n", '"\\\\\nn" ']
RAW_TOKEN = re.compile(r"^(\w+) '(.*?)'\t(.*?)\tLoc=<<stdin>:(\d+):\d+>$", re.M | re.S)


@cases(6)
@given(st.lists(texts_of(*C_PIECES), min_size=20, max_size=20).map("\n;\n".join))
def test_the_lexer_finds_the_names_and_directives_that_clang_does(source):
    dump = clang(source, "-fsyntax-only", "-Xclang", "-dump-raw-tokens").stderr.decode()
    expected, in_directive, starts_line = [], False, True
    for kind, text, flags, _ in RAW_TOKEN.findall(dump):
        if "[StartOfLine]" in flags:
            in_directive, starts_line = False, True
        if kind != "comment" and text.strip():
            in_directive, starts_line = in_directive or (starts_line and kind == "hash"), False
        if kind == "raw_identifier":
            expected.append((text, in_directive))
    tokens = list(tokens_of(source.encode()))
    assert [(t.text, t.directive is not None) for t in tokens if t.is_name] == expected


CLAUSES = [" for", " simd", " if(n > (1))", " if(parallel: c == ')')", " if(simd: n)", " \\\n"]
CLAUSES += [" num_threads(n /* ) */)", " num_threads(1'0)", " private(a, b)", " /* it's ( */"]


@cases(60)
@given(texts_of(*CLAUSES, most=5), st.sampled_from(["n > 8", "f(a) || s[')']", "n"]), st.booleans())
@example(" num_threads(1'0) /* it's ( */", "n", True)
@example(" num_threads(n /* ) */)", "n", True)
def test_a_written_clause_is_taken_out_again(clauses, expression, is_count):
    def words(content):
        return [token.text for token in tokens_of(content)]

    content = f"#pragma omp parallel{clauses} // (\nf(')');\n".encode()
    pragma = Pragma([t for t in tokens_of(content) if t.directive is not None], content)
    try:
        edit = pragma.with_count(expression) if is_count else pragma.with_condition(expression)
    except OutOfReach:
        return
    text = without_own_clauses(edited(content, [edit]))
    assert text.count(b"/*") == content.count(b"/*")
    restored = words(text)
    # The user's own expression keeps the parentheses that it was given.
    assert len(restored) - len(words(content)) in (0, 2)
    assert [w for w in restored if w not in "()"] == [w for w in words(content) if w not in "()"]


VALUES = texts_of("a", "=", " ", "'", "#", "/", "é", "-D", most=4).map("v{}".format)


@cases(40)
@given(st.lists(st.tuples(st.sampled_from(["-D", "-I", "-D ", "-I\t", "-U"]), VALUES), max_size=4))
def test_build_options_are_split_as_they_were_joined(pairs):
    text = " -cl-nv-verbose\n".join(f'{option}"{value}"' for option, value in pairs)
    assert options.for_clang(options.split_options(text)) == [o.strip() + v for o, v in pairs]


@cases(40)
@given(texts_of("-D", "-I", "-include", "-cl-std=", "-o", " ", '"', "\\", "a", "=", "\n"))
def test_any_build_options_give_clang_only_options_that_write_nothing(text):
    words = options.anchored(options.split_options(text), Path("/home"))
    assert all(re.match("-[DI].|-include.|-cl-", word, re.S) for word in options.for_clang(words))
