"""Whole programs of definitions, sweeps and reports."""

from generator.expressions import Expressions
from generator.loops import Loops
from generator.scope import Scope, Size


class Generator(Expressions, Loops):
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

    def real(self, scope, shape):
        known = self.known(scope, "real", shape)
        if scope.depth <= 0 or self.random.random() < 0.1:
            if known and self.random.random() < 0.9:
                return self.random.choice(known[-4:])
            return self.comprehension(scope, shape) if shape else self.leaf(scope)
        forms = [self.arithmetic] * 3 + [self.function, self.choice, self.element, self.element, self.let]
        forms += [self.scan, self.settle, self.first_passage]
        if len(shape) < 2:
            forms += [self.reduction] * 3
        if shape:
            forms += [self.comprehension] * 3 + [self.rearranged, self.product, self.updated, self.updated]
            forms += [self.filled, self.worked_in_place, self.worked_in_place, self.scattered]
        else:
            forms += [
                self.leaf,
                self.masked,
                self.filtered,
                self.ragged_sum,
                self.slope,
                self.totals,
                self.totals,
            ]
        return self.random.choice(forms)(scope.inner, shape)
