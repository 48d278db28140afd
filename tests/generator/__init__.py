"""Writes random BNM programs that are well typed, never fail, and keep their numbers moderate."""

from generator.circuits import circuit_program
from generator.programs import Generator

__all__ = ["Generator", "circuit_program"]
