"""Solves the tables of a GPU's special-function unit from its outputs, and prints sfu_tables.hpp.

It needs CuPy. In units of 2^-40, a row gives 2^13 c0 + bias + c1 k + c2 square(k), for k of 17 bits, and the
output is that sum, truncated to f32. Least squares comes near c1 and c2, and a pair is right if some constant
then puts every sum within its output's ULP. The bias is one that all rows of a unit allow.
"""

import importlib
import itertools
import textwrap
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]

FRACTIONS = np.arange(1 << 23)
C0_UNIT = 1 << 13
TANH_ROWS = (1, 1, 1, 2, 2, 4, 4, 4, 8, 16, 8)  # In each binade from 2^-8.


def outputs(instruction: str, inputs: Floats) -> Floats:
    cupy = importlib.import_module("cupy")
    body = f'float r; asm("{instruction}.f32 %0, %1;" : "=f"(r) : "f"(x)); y = r'
    found: Floats = cupy.ElementwiseKernel("float32 x", "float32 y", body)(cupy.asarray(inputs)).get()
    return found


def binade(instruction: str, exponent: int) -> Floats:
    return outputs(instruction, (FRACTIONS + ((127 + exponent) << 23)).astype(np.uint32).view(np.float32))


def units() -> Iterator[tuple[str, Floats]]:
    """A row of outputs for each row of the table."""
    yield "rcp", binade("rcp.approx.ftz", 0).reshape(128, -1)
    for name in ("rsqrt", "sqrt"):
        yield name, np.stack([binade(f"{name}.approx.ftz", exponent) for exponent in (0, 1)]).reshape(128, -1)
    yield "ex2", binade("ex2.approx.ftz", 0).reshape(64, -1) / np.float32(2)
    yield "lg2", binade("lg2.approx.ftz", 0).reshape(64, -1)
    # The instruction multiplies by 1 / (2 pi) and keeps 25 bits, so these reach each point of a quadrant.
    angles = (FRACTIONS + 0.5) * 2.0**-25 / float.fromhex("0x1.45f306p-3")
    yield "sin", outputs("sin.approx.ftz", angles.astype(np.float32)).reshape(64, -1)
    # It reads only so many of the fraction's bits.
    parts = [binade("tanh.approx", k - 8)[:: 64 // rows] for k, rows in enumerate(TANH_ROWS)]
    yield "tanh", np.concatenate(parts).reshape(sum(TANH_ROWS), -1)


def squares() -> Integers:
    """k^2 / 2^19, without the partial products that weigh less than 2^19."""
    k = np.arange(1 << 17)
    total = np.zeros_like(k)
    for i, j in itertools.combinations_with_replacement(range(17), 2):
        if (weight := i + j + (i != j)) >= 19:
            total += (k >> i & k >> j & 1) << (weight - 19)
    return total


def solve(row: Floats, square: Integers, skipped: int, quantum: int) -> tuple[range, int, int]:
    """The constants that fit, then c1 and c2."""
    k = np.arange(0, 1 << 17, (1 << 17) // len(row))[skipped:]
    low = row[skipped:].astype(np.float64) * 2**40
    high = low + np.maximum(np.spacing(row[skipped:]).astype(np.float64) * 2**40, quantum)
    terms = np.stack([np.ones_like(k), k, square[k]], axis=1)
    near = np.rint(np.linalg.lstsq(terms, (low + high) / 2)[0][1:]).astype(np.int64)
    for offset in sorted(
        itertools.product(range(-16, 17), repeat=2), key=lambda own: own[0] ** 2 + own[1] ** 2
    ):
        c1, c2 = map(int, near + offset)
        rest = c1 * k + c2 * square[k]
        if constants := range(int(np.ceil(low - rest).max()), int(np.ceil(high - rest).min())):
            return constants, c1, c2
    raise ValueError("no quadratic gives this row")


def table(name: str, rows: Floats, square: Integers) -> str:
    forced = name in ("rsqrt", "lg2")  # Their result at 1 is not the table's.
    quantum = 16 if name == "lg2" else 0  # It keeps 36 bits of the sum.
    solved = [solve(row, square, int(forced and index == 0), quantum) for index, row in enumerate(rows)]
    bias = next(
        b for b in range(C0_UNIT) if all((b - own.start) % C0_UNIT < len(own) for own, _, _ in solved)
    )
    entries = [f"{{{-((bias - own.start) // C0_UNIT)},{c1},{c2}}}," for own, c1, c2 in solved]
    lines = textwrap.fill(" ".join(entries), 110, initial_indent="    ", subsequent_indent="    ")
    return f"inline constexpr Table<{len(rows)}> {name}_table{{{bias}, {{{{\n{lines}\n}}}}}};\n"


def main() -> None:
    square = squares()
    tables = "\n".join(table(name, rows, square) for name, rows in units())
    print(f"""// Written by bench/emulation/recover_tables.py, from the outputs of a Hopper GPU.
#pragma once

#include <array>
#include <cstddef>

namespace ulplab::emulator {{

// In units of 2^-40, a row gives 2^13 c0 + bias + c1 k + c2 square(k).
struct Quadratic {{
  int c0;
  int c1;
  int c2;
}};

template <std::size_t Rows>
struct Table {{
  int bias;
  std::array<Quadratic, Rows> rows;
}};

// clang-format off
{tables}// clang-format on

}}  // namespace ulplab::emulator""")


if __name__ == "__main__":
    main()
