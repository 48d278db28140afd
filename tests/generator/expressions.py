"""Arithmetic, gathers, masks, reductions, products and derivatives."""

from dataclasses import replace

from generator.scope import Choices, Size


class Expressions(Choices):
    """Each method gives the text of an expression of some kind and shape. `real` chooses among them."""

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

    def let(self, scope, shape):
        lines = []
        inside = self.define(replace(scope, depth=scope.depth + 1), lines)
        return self.block(*lines, self.arithmetic(inside, shape))

    def filtered(self, scope, _shape):
        """A mask whose selection is used twice, so that its length is one that only the run knows."""
        shape, kept, item = (self.size(scope),), self.name("a"), self.name("x")
        term = self.real(scope.repeated(*shape).bind(item, "real"), ())
        return self.block(
            f"{kept} = {self.real(scope, shape)}[{self.condition(scope, shape)}]",
            f"atan(sum([{term} for {item} in {kept}]) + sum(cumsum({kept})) / (1 + len({kept})))",
        )
