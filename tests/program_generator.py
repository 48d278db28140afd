"""Writes random BNM programs that are well typed, never fail, and keep their numbers moderate."""

import math
import random
from dataclasses import dataclass, replace

# Nothing, one, and either side of each lane count.
LENGTHS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65, 130)
MOST_TURNS = 20_000


@dataclass(frozen=True)
class Size:
    text: str
    length: int


@dataclass(frozen=True)
class Scope:
    names: tuple = ()  # Of (name, kind, shape).
    depth: int = 4
    turns: int = 1  # How often this code runs.
    is_differentiated: bool = False

    def bind(self, name, kind, shape=()):
        return replace(self, names=(*self.names, (name, kind, shape)))

    def repeated(self, *sizes):
        return replace(self, turns=self.turns * math.prod(max(size.length, 1) for size in sizes))

    @property
    def inner(self):
        return replace(self, depth=self.depth - 1)


class Generator:
    """Each method gives the text of an expression of some kind and shape."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        # A real param is known only at run time, and so is a size made from it.
        self.header = ["param theta = 0.7"]
        self.sizes = []
        for k, length in enumerate(self.random.sample(LENGTHS[1:], 2) + self.random.sample(LENGTHS, 2)):
            if self.random.random() < 0.4:
                self.header += [f"param length{k} = {length}.0", f"n{k} = round(length{k})"]
                self.sizes.append(Size(f"n{k}", length))
            else:
                self.sizes.append(Size(str(length), length))

    def program(self):
        scope = Scope().bind("theta", "real")
        lines = []
        for _ in range(self.random.randint(3, 6)):
            scope = self.random.choice([self.define, self.define, self.define_sweep])(scope, lines)
        for k in range(4):
            shape = self.shape(scope)
            lines.append(f"report r{k} = {self.real(scope, shape)}")
        return self.experiment(lines)

    def gradient_program(self):
        """Reports the gradient of a function along a direction, and its finite differences to either side."""
        size = Size("3", 3)
        self.sizes.append(size)
        scope = Scope(is_differentiated=True).bind("x", "real", (size,))
        scope = scope.bind("x[0]", "real").bind("x[1]", "real").bind("x[2]", "real")
        self.header += [f"fn f(x) = {self.real(scope, ())} + {self.real(scope, ())}"]
        return self.experiment(
            [
                "at = [0.31, -0.83, 1.27] * theta",
                "along = [0.53, 0.29, -0.71]",
                "fn both(x) = [f(x), sum(grad(f)(x) * along)]",
                "report slope = jacobian(both)(at) @ along",
                "report differences = [(both(at + h * along) - both(at)) / h for h in [-1e-7, 1e-7]]",
            ]
        )

    def experiment(self, lines):
        return "\n".join([*self.header, "experiment generated {", *(f"  {line}" for line in lines), "}", ""])

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def size(self, scope, least=0):
        fitting = [size for size in self.sizes if least <= size.length <= MOST_TURNS / scope.turns]
        return self.random.choice(fitting or [Size("2", 2)])

    def shape(self, scope):
        shape = ()
        for _ in range(self.random.choice([0, 0, 1, 1, 1, 2])):
            shape += (self.size(scope.repeated(*shape)),)
        return shape

    def define(self, scope, lines):
        name, shape = self.name("a"), self.shape(scope)
        lines.append(f"{name} = {self.real(scope.inner, shape)}")
        return scope.bind(name, "real", shape)

    def define_sweep(self, scope, lines):
        name, size, body = self.name("each"), self.size(scope), []
        start = inside = scope.repeated(size).bind("trial", "int")
        for _ in range(self.random.randint(1, 3)):
            inside = self.define(inside, body)
        lines.append(f"{name} = trials {size.text} {{ {'; '.join(body)} }}")
        for field, kind, shape in inside.names[len(start.names) :]:
            if len(shape) < 2:
                scope = scope.bind(f"{name}.{field}", kind, (size, *shape))
        return scope

    def known(self, scope, kind, shape):
        return [name for name, *its_type in scope.names if its_type == [kind, shape]]

    def number(self):
        return f"{self.random.uniform(0.1, 1.5):.4f}"

    def real(self, scope, shape):
        known = self.known(scope, "real", shape)
        if scope.depth <= 0 or self.random.random() < 0.1:
            if known and self.random.random() < 0.9:
                return self.random.choice(known[-4:])
            return self.comprehension(scope, shape) if shape else self.leaf(scope)
        forms = [self.arithmetic] * 3 + [self.function, self.choice, self.element, self.element, self.let]
        forms += [self.scan, self.settle]
        if len(shape) < 2:
            forms += [self.reduction] * 3
        if shape:
            forms += [self.comprehension] * 3 + [self.rearranged, self.product, self.updated, self.updated]
            forms += [self.filled]
        else:
            forms += [self.leaf, self.masked, self.ragged_sum, self.slope]
        return self.random.choice(forms)(scope.inner, shape)

    def leaf(self, scope, _shape=()):
        forms = [self.number(), *self.known(scope, "real", ())[-2:]]
        forms += [f"sin({name} * {self.number()})" for name in self.known(scope, "int", ())[-2:]]
        forms += [
            f"{name}[{self.position(replace(scope, depth=0), shape[0])}]"
            for name, kind, shape in scope.names[-4:]
            if kind == "real" and len(shape) == 1 and shape[0].length > 0
        ]
        if not scope.is_differentiated:
            forms.append(self.random.choice(["uniform()", "draw(Normal(0, 1))", "0.2 * draw(Poisson(3))"]))
        return f"({self.random.choice(forms)})"

    def integer(self, scope):
        known = [*self.known(scope, "int", ())[-3:], str(self.random.randint(0, 9))]
        a, b = self.random.choice(known), self.random.choice(known)
        if scope.depth > 0 and self.random.random() < 0.3:
            return f"floor(3 * sin({self.real(scope.inner, ())}) + 0.123)"
        return self.random.choice([a, a, f"({a} + {b})", f"({a} * 3 - {b})", f"({a} * {b} // 2)"])

    def position(self, scope, size):
        return f"mod({self.integer(scope)}, {size.text})"

    def condition(self, scope, shape=()):
        if not shape and self.random.random() < 0.4:
            return f"mod({self.integer(scope)}, 3) == 1"
        return f"{self.real(scope, shape)} < {self.real(scope.inner, ())} + 0.0137"

    def arithmetic(self, scope, shape):
        a = self.real(scope, shape)
        b = self.real(scope, shape[self.random.choice([0, 0, 1, 2]) :])
        forms = ["{} + {}", "{} - {}", "{} * sin({})", "{} / (1 + {}^2)", "max({}, {} + 0.011)"]
        return f"({self.random.choice(forms).format(f'({a})', f'({b})')})"

    def function(self, scope, shape):
        forms = [
            "cos({})",
            "tanh({})",
            "exp(sin({}))",
            "log(2 + sin({}))",
            "sqrt(1 + ({})^2)",
            "(-{})",
            "atan({})",
        ]
        return self.random.choice(forms).format(self.real(scope, shape))

    def choice(self, scope, shape):
        a, b = self.real(scope, shape), self.real(scope, shape)
        if shape and self.random.random() < 0.3:
            return f"where({self.condition(scope, shape)}, {a}, {b})"
        return f"(if {self.condition(scope)} then {a} else {b})"

    def comprehension(self, scope, shape):
        index = self.name("i")
        inside = scope.repeated(shape[0]).bind(index, "int")
        for name, kind, its_shape in scope.names:
            if its_shape[:1] == shape[:1]:
                inside = inside.bind(f"{name}[{index}]", kind, its_shape[1:])
        return f"[{self.real(inside, shape[1:])} for {index} in 0..{shape[0].text}]"

    def element(self, scope, shape):
        size = self.size(scope.repeated(*shape), least=1)
        if len(shape) == 2:
            index = self.name("i")
            position = self.position(scope.repeated(shape[0]).bind(index, "int"), size)
            return f"{self.real(scope, (size, shape[1]))}[[{position} for {index} in 0..{shape[0].text}]]"
        if shape and self.random.random() < 0.5:
            return f"{self.real(scope, (*shape, size))}[:, {self.position(scope, size)}]"
        return f"{self.real(scope, (size, *shape))}[{self.position(scope, size)}]"

    def rearranged(self, scope, shape):
        if len(shape) == 2:
            return f"transpose({self.real(scope, shape[::-1])})"
        size = self.size(scope, least=shape[0].length)
        if size.length < shape[0].length:
            return f"cumsum(0.1 * {self.real(scope, shape)})"
        first = self.random.randint(0, size.length - shape[0].length)
        # The zeros make its size plain to the compiler, or a sweep would join such fields end to end.
        length = shape[0].text
        return f"(zeros({length}) + {self.real(scope, (size,))}[{first}..{first} + {length}])"

    def reduction(self, scope, shape):
        size = self.size(scope.repeated(*shape))
        forms = ["sum"] + ["mean", "max", "logsumexp"] * (size.length > 0) + ["var"] * (size.length > 1)
        axis = self.random.randint(0, len(shape))
        whole = self.real(scope, (*shape[:axis], size, *shape[axis:]))
        return f"atan({self.random.choice(forms)}({whole}, axis = {axis}))"

    def product(self, scope, shape):
        size = self.size(scope.repeated(*shape))
        left, right = (shape[0], size), (size, *shape[1:])
        if len(shape) == 1 and self.random.random() < 0.4:
            left, right = (size,), (size, *shape)
        return f"atan({self.real(scope, left)} @ {self.real(scope, right)})"

    def masked(self, scope, _shape):
        shape = (self.size(scope),)
        return f"atan(sum({self.real(scope, shape)}[{self.condition(scope, shape)}]))"

    def ragged_sum(self, scope, _shape):
        index = self.name("i")
        term = self.real(scope.repeated(Size("5", 5)).bind(index, "int"), ())
        return f"sum([{term} for {index} in 0..mod({self.integer(scope)}, 6)])"

    def slope(self, scope, _shape):
        name = self.name("x")
        inside = replace(scope, is_differentiated=True).bind(name, "real")
        return f"atan(grad({name} => sin({name}) * {self.real(inside, ())})({self.real(scope, ())}))"

    def block(self, *statements):
        return f"(unused => {{ {'; '.join(statements)} }})(0)"

    def let(self, scope, shape):
        lines = []
        inside = self.define(replace(scope, depth=scope.depth + 1), lines)
        return self.block(*lines, self.arithmetic(inside, shape))

    def scan(self, scope, shape):
        """Two states that feed each other, and sometimes swap."""
        a, b, old, turn, size = *map(self.name, "ssot"), self.size(scope.repeated(*shape))
        inside = scope.repeated(size).bind(turn, "int").bind(a, "real", shape).bind(b, "real", shape)
        steps = [f"{old} = {a}", f"{a} = 0.5 * {b} + 0.1 * sin({self.real(inside, shape)})", f"{b} = {old}"]
        if self.random.random() < 0.3:
            steps[1] = f"{a} = {b}"
        if self.random.random() < 0.3:
            steps.append(f"if {self.condition(inside)} {{ break }}")
        return self.block(
            f"mut {a} = {self.real(scope, shape)}",
            f"mut {b} = {self.real(scope.inner, shape)}",
            f"for {turn} in 0..{size.text} {{ {'; '.join(steps)} }}",
            f"{a} - 0.5 * {b}",
        )

    def settle(self, scope, shape):
        """A `while` whose turns differ from lane to lane."""
        state, left = self.name("s"), self.name("k")
        inside = scope.repeated(Size("4", 4)).bind(left, "int").bind(state, "real", shape)
        step = f"{state} = 0.5 * {state} + 0.2 * cos({self.real(inside, shape)})"
        return self.block(
            f"mut {state} = {self.real(scope, shape)}",
            f"mut {left} = mod({self.integer(scope)}, 5)",
            f"while {left} > 0 {{ {step}; {left} -= 1 }}",
            state,
        )

    def filled(self, scope, shape):
        """Loops that set every element in turn, perhaps from its old value or from another's."""
        array, total = self.name("m"), self.name("s")
        indices = [self.name("i") for _ in shape[: self.random.randint(1, len(shape))]]
        target, rest = f"{array}[{', '.join(indices)}]", shape[len(indices) :]
        inside = scope.repeated(*shape[: len(indices)]).bind(total, "real").bind(target, "real", rest)
        if self.random.random() < 0.3:
            inside = inside.bind(array, "real", shape)
        for index in indices:
            inside = inside.bind(index, "int")
        loop = f"{target} {self.random.choice(['=', '+='])} 0.3 * sin({self.real(inside, rest)})"
        loop += self.random.choice(["", f"; {total} = 0.5 * {total} + 0.3"])
        for index, size in reversed(list(zip(indices, shape, strict=False))):
            loop = f"for {index} in 0..{size.text} {{ {loop} }}"
        return self.block(f"mut {array} = {self.real(scope, shape)}", f"mut {total} = 0.0", loop, array)

    def updated(self, scope, shape):
        """Assignments to elements and rows, while the first array and a row of it may still be in use."""
        if any(size.length == 0 for size in shape):
            return self.comprehension(scope, shape)
        first, array, row, turn, size = *map(self.name, "amrt"), self.size(scope.repeated(*shape[1:]))
        scope_after = scope.bind(first, "real", shape) if self.random.random() < 0.5 else scope
        inside = scope_after.repeated(size).bind(turn, "int").bind(array, "real", shape)
        steps = [f"{row} = {array}[{self.position(inside, shape[0])}]"]
        inside = inside.bind(row, "real", shape[1:])
        for _ in range(self.random.randint(1, 2)):
            axes = self.random.randint(1, len(shape))
            target = f"{array}[{', '.join(self.position(inside, axis) for axis in shape[:axes])}]"
            value = (
                row
                if axes == 1 and self.random.random() < 0.3
                else f"0.3 * sin({self.real(inside, shape[axes:])})"
            )
            step = f"{target} {'=' if value == row else self.random.choice(['=', '+='])} {value}"
            guarded = f"if {self.condition(inside.inner)} {{ {step} }}"
            steps.append(self.random.choice([step, step, guarded, f"{guarded} else {{ {array} = {first} }}"]))
        return self.block(
            f"{first} = {self.real(scope, shape)}",
            f"mut {array} = {first}",
            f"for {turn} in 0..{size.text} {{ {'; '.join(steps)} }}",
            self.random.choice([array, array, f"{array} - {first}"]),
        )
