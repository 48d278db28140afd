"""Brunel's network with 1,250 inputs for each neuron. 80,000 neurons have 10^8 synapses."""

from features._networks import beside_brian, brunel
from survey import Topic

topic = Topic(environments={"brian2": "brian"})

topic.add(
    "brunel",
    beside_brian(brunel, seconds=0.2, tolerance_hz=4),
    small=8000,
    large=80_000,
    program="networks",
)
