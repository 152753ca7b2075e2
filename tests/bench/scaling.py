"""Measures how the time and the memory of compilation grow with the length of a program."""

from dataclasses import dataclass

from command import Hlolift, random_arguments

LENGTHS = (10_000, 100_000)
OPCODES = ["multiply", "add", "minimum", "subtract", "maximum"]


@dataclass(frozen=True)
class Case:
    title: str
    sizes: list[int]
    # How many values are live at each point, and come out at the end.
    width: int

    def text(self, length: int) -> str:
        """Each instruction reads the oldest live value and one other, so nothing is dead, shared or constant."""
        shape = f"f32[{','.join(map(str, self.sizes))}]"
        lines = [f"p{index} = {shape} parameter({index})" for index in range(3)]
        for index in range(self.width):
            lines += [f"c{index} = f32[] constant({index + 2})", f"v{index} = multiply(p0, c{index})"]
        for index in range(self.width, length):
            other = f"v{index - self.width + 1}" if self.width > 1 else f"p{index % 3}"
            lines.append(f"v{index} = {shape} {OPCODES[index % 7 % 5]}(v{index - self.width}, {other})")
        lines.append(f"ROOT results = tuple({', '.join(f'v{index}' for index in range(length - self.width, length))})")
        return "\n".join(["ENTRY main {", *lines, "}"])


CASES = [
    Case("A chain of scalars", [], 1),
    Case("300 live scalars", [], 300),
    Case("A chain of `f32[1000]`", [1000], 1),
]


@dataclass(frozen=True)
class Result:
    title: str
    compile_s: list[float]
    peak_bytes: list[int]


def measure(hlolift: Hlolift, case: Case) -> Result:
    texts, arguments = [case.text(length) for length in LENGTHS], random_arguments([(case.sizes, "float32")] * 3)
    times = [hlolift.cost(text, arguments).compile_s for text in texts]
    return Result(case.title, times, [hlolift.peak_bytes(text) for text in texts])
