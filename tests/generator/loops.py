"""Blocks with `mut` variables: recurrences, totals, early exits and assignments to elements."""

from dataclasses import replace

from generator.scope import Choices, Size


class Loops(Choices):
    """Each method gives the text of a real expression of some shape."""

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

    def additions(self, scope, target, levels=2):
        """A statement that only adds to the target, perhaps in branches and inner loops."""
        term = f"0.1 * sin({self.real(scope, ())})"
        forms = [f"{target} += {term}", f"{target} -= {term}", f"{target} = {term} + {target}"]
        choice = self.random.random() if levels else 1
        if choice < 0.25:
            turn, size = self.name("t"), self.size(scope)
            inside = scope.inner.repeated(size).bind(turn, "int")
            return f"for {turn} in 0..{size.text} {{ {self.additions(inside, target, levels - 1)} }}"
        if choice < 0.5:
            then = self.additions(scope.inner, target, levels - 1)
            otherwise = self.random.choice(["", f" else {{ {forms[1]} }}"])
            return f"if {self.condition(scope.inner)} {{ {then} }}{otherwise}"
        return self.random.choice(forms)

    def totals(self, scope, _shape):
        """A loop that is a fold, or that one read of a running total keeps from being one."""
        total, best, count, seen, last, turn, value = map(self.name, "sskbstx")
        size = self.size(scope)
        inside = scope.repeated(size).bind(turn, "int")
        first = f"{value} = {self.real(inside, ())}"
        inside = inside.bind(value, "real")
        steps = [
            self.additions(inside, total),
            f"{best} = {self.random.choice(['max', 'min'])}({best}, {value})",
            f"if {value} {self.random.choice(['<', '>', '>='])} {best} {{ {best} = {value} }}",
            f"{count} += {self.integer(inside)}",
            f"if {self.condition(inside.inner)} {{ {count} -= 1; {seen} = true }}",
            f"if {self.condition(inside.inner)} {{ continue }}",
            self.random.choice([f"{last} = {value}", f"{last} += sin({total})", f"{last} = {count} * 0.01"]),
        ]
        steps = self.random.sample(steps, self.random.randint(1, 4))
        return self.block(
            f"mut {total} = {self.leaf(scope)}; mut {best} = {self.leaf(scope)}; mut {last} = 0.0",
            f"mut {count} = {self.integer(replace(scope, depth=0))}; mut {seen} = false",
            f"for {turn} in 0..{size.text} {{ {'; '.join([first, *steps])} }}",
            f"atan({total}) + {best} + sin({count}) + {seen} + atan({last})",
        )

    def worked_in_place(self, scope, shape):
        """Several steps on each element, over all or part of an axis, perhaps from the element before."""
        array, indices = self.name("m"), [self.name("i") for _ in shape]
        target = f"{array}[{', '.join(indices)}]"
        inside = scope.repeated(*shape)
        for index in indices:
            inside = inside.bind(index, "int")
        ranges = [
            self.random.choice(["0..{}", "0..{}", "1..{}", "0..{} - 1", "0..{} // 2"]).format(size.text)
            for size in shape
        ]
        before = f"{array}[{', '.join([*indices[:-1], f'{indices[-1]} - 1'])}]"
        steps = [
            self.additions(inside, target),
            self.additions(inside, target),
            f"{target} = cos({target} + {self.real(inside, ())})",
            f"if {self.condition(inside.inner)} {{ {target} = 0.25 }}",
            f"{target} += 0.5 * sin({before})",
        ]
        loop = "; ".join(self.random.sample(steps, self.random.randint(1, 2)))
        nest = list(zip(indices, ranges, strict=True))
        for index, span in nest if self.random.random() < 0.2 else reversed(nest):
            loop = f"for {index} in {span} {{ {loop} }}"
        return self.block(f"mut {array} = {self.real(scope, shape)}", loop, f"atan({array})")

    def scattered(self, scope, shape):
        """Assignments through a mask and through an array of positions, and a histogram."""
        if len(shape) > 1 or shape[0].length == 0:
            return self.worked_in_place(scope, shape)
        array, turn, size = self.name("m"), self.name("t"), self.size(scope)
        inside = scope.repeated(size).bind(turn, "int")
        position, each = self.position(inside, shape[0]), f"for {turn} in 0..{size.text}"
        steps = [
            f"{array}[{self.condition(scope, shape)}] = {self.leaf(scope)}",
            f"{array}[[{position} {each}]] = {self.real(scope, (size,))}",
            f"{each} {{ {array}[{position}] += sin({self.real(inside, ())}) }}",
        ]
        return self.block(
            f"mut {array} = {self.real(scope, shape)}", self.random.choice(steps), f"atan({array})"
        )

    def first_passage(self, scope, shape):
        """A walk that leaves by `return` or `break`, after a number of steps that differs between lanes."""
        state, steps = self.name("s"), self.name("k")
        inside = scope.repeated(Size("12", 12)).bind(steps, "int").bind(state, "real")
        result = self.real(inside.inner, shape)
        step = f"{state} += 0.3 + 0.2 * sin({self.real(inside, ())}); {steps} += 1"
        loop = self.random.choice(
            [
                f"while {state} < 1.0137 {{ {step} }}",
                f"while true {{ {step}; if {state} > 1.0137 {{ break }} }}",
                f"for {self.name('t')} in 0..4 {{ {step}; if {state} > 1.0137 {{ return -({result}) }} }}",
            ]
        )
        return self.block(f"mut {state} = sin({self.leaf(scope)}); mut {steps} = 0", loop, f"({result})")
