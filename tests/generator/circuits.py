"""Small spiking circuits. Their numbers are irregular, so that no spike hangs on the last digit of a sum."""

import random

SIZES = (1, 3, 8, 17, 33, 70)


def number(choose, low, high):
    return f"{choose.uniform(low, high):.4f}"


def neuron(choose):
    noise = choose.choice(["", f" + {number(choose, 0.05, 0.3)} * sqrt(tau) * white()"])
    bend = choose.choice(["", " + 0.2 * tanh(v)"])
    firing = choose.choice(["when v > 1", "when v > 1", "at rate 80 Hz * sigmoid(v)"])
    return f"""neuron Cell(tau, bias) {{
  state v {choose.choice(["= 0.1", "~ Uniform(0, 1)"])}
  state g = 0.0
  state a = 0.0
  input drive: real
  tau * v' = bias - v + {choose.choice(["g", "g * (2 - v)"])} - a + drive{bend}{noise}
  g' = -g / {number(choose, 2, 8)} ms
  a' = -a / 30 ms
  spike {firing} {{ v = 0; a += {number(choose, 0, 0.2)} }}
  {choose.choice(["", "refractory 2 ms holds v"])}
}}"""


def connection(choose, name):
    rule = choose.choice(["All()", "Random(0.3)", "Indegree(1)"])
    weight = f"{choose.uniform(-0.03, 0.03):.4f}"
    delay = choose.choice(["", "delay 1.5 ms; ", "delay (1 + mod(i + j, 3)) * 0.5 ms; "])
    body = choose.choice(
        [
            f"{delay}on pre {{ post.g += {weight} }}",
            f"{delay}on pre {{ post.v += {weight} * cos(i + 2 * j) }}",
            f"{delay}state w = {weight}; on pre {{ post.g += w; w *= 0.97 }}; on post {{ w += 0.001 }}",
            f"state x = 0.0; x' = -x / 10 ms; on pre {{ x += 1; post.g += {weight} * tanh(x) }}",
            "post.drive += 0.005 * (pre.v - post.v)",
        ]
    )
    return f"  connect {name}: {choose.choice('AB')}[i] -> {choose.choice('AB')}[j] by {rule} {{ {body} }}"


def circuit_program(seed):
    choose = random.Random(seed)
    members = [
        f"  group {name}[k in 0..{choose.choice(SIZES)}] = "
        f"Cell({number(choose, 5, 15)} ms, gain * ({number(choose, 1.2, 2)} + 0.1 * sin(k)))"
        for name in "AB"
    ]
    members += [connection(choose, f"c{k}") for k in range(choose.randint(1, 2))]
    members += choose.choice([[], ["  A.drive = 0.3 * sin(t / 7 ms)"], ["  every 10 ms { B.a *= 0.5 }"]])
    method = choose.choice(["", "", ", method = euler", ", method = rk4"])
    readers = ["mean(run.A.v)", "var(run.B.g)", "sum(run.A.count)", "len(run.B.spikes.t)", "run.last.B.v"]
    readers += ["max(run.A.a, axis = 0)", "mean(run.B.v[100.., 0])", "sum(run.A.spikes.t) / 1 s"]
    chosen = choose.sample(readers, 3)
    body = [f"run = simulate(Net(), {choose.choice([40, 150])} ms, dt = 0.25 ms{method})"]
    body += [f"x{k} = {reader}" for k, reader in enumerate(chosen)]
    if trials := choose.choice([0, 0, 3, 19]):
        body = [f"each = trials {trials} {{ {'; '.join(body)} }}"]
    body += [f"report r{k} = {'each.' if trials else ''}x{k}" for k in range(len(chosen))]
    lines = ["param gain = 1.0", neuron(choose), "circuit Net() {", *members, "}", "experiment generated {"]
    return "\n".join([*lines, *(f"  {line}" for line in body), "}", ""])
