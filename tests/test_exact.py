"""Exact() on the published Bayesian networks, and on a long chain against the forward algorithm."""

import csv
import re

import numpy as np
import pytest


def read_network(path):
    """Each variable's states, and its parents and table, with parents before children."""
    text = path.read_text()
    states = {
        name: listed.replace(",", " ").split()
        for name, listed in re.findall(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{([^}]*)\}", text)
    }
    tables = {}
    for name, given, body in re.findall(r"probability \( (\S+) \|?([^)]*)\) \{([^}]*)\}", text):
        parents = given.replace(",", " ").split()
        table = np.zeros([len(states[each]) for each in [*parents, name]])
        for labels, row in re.findall(r"(?:table|\(([^)]*)\)) ([^;]*);", body):
            place = zip(parents, labels.replace(",", " ").split(), strict=True)
            table[tuple(states[parent].index(label) for parent, label in place)] = row.split(",")
        tables[name] = (parents, table / table.sum(-1, keepdims=True))
    ordered = {}
    while len(ordered) < len(tables):
        ordered |= {name: entry for name, entry in tables.items() if set(entry[0]) <= set(ordered)}
    return states, ordered


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("query", range(4))
@pytest.mark.parametrize("network", ["asia", "alarm"])
def test_published_marginals(bnm, shared, network, query):
    folder = shared / "data" / "bayesnets"
    states, tables = read_network(folder / f"{network}.bif")
    asked = rows(folder / f"{network}_queries.csv")[query]
    evidence = dict(pair.split("=", 1) for pair in asked["evidence"].split(";") if pair)
    statements = [
        f"{name} ~ Categorical({table.tolist()}{''.join(f'[{parent}]' for parent in parents)})"
        for name, (parents, table) in tables.items()
    ]
    observed = ", ".join(f"{name} = {states[name].index(state)}" for name, state in evidence.items())
    questions = [
        f"report {name} = [mean(fit.{name} == k) for k in 0..{len(states[name])}]"
        for name in tables
        if name not in evidence
    ]
    reports = bnm(
        "\n".join(
            [
                "model Network() {",
                *statements,
                "}",
                "experiment e {",
                f"fit = infer(Network() given ({observed}), Exact())",
                "report p_evidence = exp(fit.log_evidence)",
                *questions,
                "}",
            ]
        )
    ).reports
    assert reports["p_evidence"] == pytest.approx(float(asked["p_evidence"]), rel=1e-6)
    wanted = [row for row in rows(folder / f"{network}_marginals.csv") if row["query"] == str(query)]
    assert wanted
    for row in wanted:
        got = reports[row["variable"]][states[row["variable"]].index(row["state"])]
        assert got == pytest.approx(float(row["probability"]), abs=1e-6)


def test_chain_too_long_to_enumerate(bnm):
    rng = np.random.default_rng(1)
    moves = rng.dirichlet(np.ones(3), size=3)
    length = 40
    links = [f"z{t} ~ Categorical({moves.tolist()}[z{t - 1}])" for t in range(1, length)]
    source = "\n".join(["model Chain() {", "z0 ~ Categorical([0.2, 0.3, 0.5])", *links, "}"])
    source += (
        f"\nexperiment e {{ report p = mean(infer(Chain() given (z3 = 1), Exact()).z{length - 1} == 2) }}"
    )
    assert bnm(source).reports["p"] == pytest.approx(
        np.linalg.matrix_power(moves, length - 4)[1, 2], abs=1e-12
    )


def test_chain_in_one_array(bnm):
    """Far too long to enumerate, against the forward and backward recursions."""
    rng = np.random.default_rng(2)
    moves, y = rng.dirichlet(np.ones(3), size=3), rng.normal(1, 1, 300)
    fits = np.exp(-((y[:, None] - np.arange(3)) ** 2) / 2) / np.sqrt(2 * np.pi)
    forward, backward = [moves[0] * fits[0]], [np.ones(3)]
    for t in range(1, len(y)):
        forward.append(forward[-1] @ moves * fits[t])
        backward.insert(0, moves @ (fits[-t] * backward[0]))
    evidence = forward[-1].sum()
    both = (np.diag(forward[3]) @ (moves * fits[4]) @ (moves * fits[5] * backward[5]))[0, 2] / evidence
    reports = bnm(f"""
        moves = {moves.tolist()}
        model Chain() {{
          z[t in 0..300] ~ Categorical(moves[if t == 0 then 0 else z[t - 1]])
          y ~ Normal(z, 1)
        }}
        experiment e {{
          fit = infer(Chain() given (y = {y.tolist()}), Exact())
          report log_evidence = fit.log_evidence
          report each = mean(fit.z == 1, axis = 0)
          report both = mean(fit.z[:, 3] == 0 and fit.z[:, 5] == 2)
        }}
    """).reports
    assert reports["log_evidence"] == pytest.approx(np.log(evidence), rel=1e-12)
    assert reports["each"] == pytest.approx(np.multiply(forward, backward)[:, 1] / evidence, abs=1e-12)
    assert reports["both"] == pytest.approx(both, rel=1e-10)
