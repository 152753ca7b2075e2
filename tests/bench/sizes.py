"""Times programs with dynamic sizes against the same programs with those sizes written in."""

from dataclasses import dataclass
from string import Template

from command import Hlolift, check_agreement, random_arguments

ROUNDS = 6

COMPUTATIONS = "".join(
    f"{name} {{\n  a = f32[] parameter(0)\n  b = f32[] parameter(1)\n  ROOT r = {root}\n}}\n"
    for name, root in [("sum", "add(a, b)"), ("max", "maximum(a, b)"), ("keep", "compare(a, b), direction=GE")]
)


@dataclass(frozen=True)
class Case:
    title: str
    # Each argument's sizes. A letter is dynamic, and so is that letter after `$` in the body.
    parameters: dict[str, list[str | int]]
    sizes: dict[str, int]
    body: str
    # How a dynamic size is spelt, if not by its name.
    spelling: str = ""

    def text(self, dynamic: bool) -> str:
        spelt = {name: self.spelling or name if dynamic else str(size) for name, size in self.sizes.items()}
        lines = [
            f"{name} = f32[{','.join(spelt.get(str(size), str(size)) for size in sizes)}] parameter({index})"
            for index, (name, sizes) in enumerate(self.parameters.items())
        ]
        return "\n".join([COMPUTATIONS, "ENTRY main {", *lines, Template(self.body).substitute(spelt), "}"])


CASES = [
    Case(
        "Max-pool gradient, `f32[n,h,w,32]` of 8 x 64 x 64",
        {"x": ["n", "h", "w", 32], "dy": ["n", "p", "q", 32]},
        {"n": 8, "h": 64, "w": 64, "p": 32, "q": 32},
        """zero = f32[] constant(0)
        dx = select-and-scatter(x, dy, zero), window={size=1x3x3x1 stride=1x2x2x1 pad=same}, select=keep, scatter=sum
        """,
    ),
    Case(
        "Tile gradient, `f32[p,q]` of 1000 x 1024 in 4 x 4 tiles",
        {"x": ["h", "w"], "dy": ["p", "q"]},
        {"h": 250, "w": 256, "p": 1000, "q": 1024},
        "dx = tile-grad(dy, x), reps={4,4}",
    ),
    Case(
        "Softmax layer, `f32[n,32]` to `f32[n,k]` of 4096 x 256",
        {"x": ["n", 32], "w": [32, "k"], "b": ["k"]},
        {"n": 4096, "k": 256},
        """product = dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
        logits = add(product, b)
        lowest = f32[] constant(-inf)
        top = reduce(logits, lowest), dimensions={1}, to_apply=max
        tops = f32[$n,$k] broadcast(top), dimensions={0}
        shifted = subtract(logits, tops)
        powers = exponential(shifted)
        zero = f32[] constant(0)
        total = reduce(powers, zero), dimensions={1}, to_apply=sum
        totals = f32[$n,$k] broadcast(total), dimensions={0}
        shares = divide(powers, totals)
        """,
    ),
    Case(
        "`x * tanh(x)`, `f32[<=1000000]` holding 1000",
        {"x": ["n"]},
        {"n": 1000},
        "t = tanh(x)\ny = multiply(x, t)",
        "<=1000000",
    ),
]


@dataclass(frozen=True)
class Result:
    title: str
    static_s: float
    dynamic_s: float


def measure(hlolift: Hlolift, case: Case) -> Result:
    shapes = [
        [case.sizes[size] if isinstance(size, str) else size for size in sizes] for sizes in case.parameters.values()
    ]
    arguments = random_arguments([(shape, "float32") for shape in shapes])
    static, dynamic = case.text(dynamic=False), case.text(dynamic=True)
    check_agreement(hlolift.run(dynamic, arguments), hlolift.run(static, arguments))
    # They take turns, so that a slow spell of the machine does not fall on one alone.
    rounds = [[hlolift.cost(text, arguments).run_s for text in (static, dynamic)] for _ in range(ROUNDS)]
    return Result(case.title, *map(min, zip(*rounds, strict=True)))
