"""What a piece of generated code may use: names, sizes and a budget of work."""

import math
import random
from dataclasses import dataclass, replace

# Nothing, one, either side of each lane count, and more than a batch of a sequential loop.
LENGTHS = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 65, 130, 300, 512)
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


class Choices:
    """The random source, and the sizes and names of one program."""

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

    def known(self, scope, kind, shape):
        return [name for name, *its_type in scope.names if its_type == [kind, shape]]

    def number(self):
        return f"{self.random.uniform(0.1, 1.5):.4f}"

    def block(self, *statements):
        return f"(unused => {{ {'; '.join(statements)} }})(0)"
