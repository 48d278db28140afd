"""The group model of meta-d' for nuts.py, in the coordinates of bnmc's.

Its chains start near an M-ratio of 1, since wide starts can freeze.
"""

import statistics

import numpy as np
from ratings import LEVELS, read_counts

ORDER = ["mean_log_m_ratio", "person_sd", "person_z", "gaps"]
START_RADIUS = 0.5

STAN = """data { int S; int K; vector[S] d; vector[S] c; array[2, 2] matrix[S, K] cells; }
    transformed data {
      array[2, 2] vector[S] totals;
      for (s in 1:2) for (r in 1:2) totals[s, r] = cells[s, r] * rep_vector(1, K);
    }
    parameters { real mean_log_m_ratio; real<lower=0> person_sd; vector[S] person_z;
                 array[2] matrix<lower=0>[S, K - 1] gaps; }
    model {
      real log_m_ratio = mean_log_m_ratio - person_sd * mean(person_z);
      log_m_ratio ~ std_normal(); person_sd ~ std_normal(); person_z ~ std_normal();
      vector[S] m = d .* exp(log_m_ratio + person_sd * person_z);
      for (r in 1:2) {
        to_vector(gaps[r]) ~ lognormal(log(0.5), 1);
        for (s in 1:2) {
          vector[S] edge = (2 * r - 3) * (c - (s - 1.5) * m);
          vector[S] tail = erfc(edge * sqrt(0.5));
          target += -dot_product(totals[s, r], log(tail));
          for (k in 1:K - 1) {
            edge += gaps[r][:, k];
            vector[S] next = erfc(edge * sqrt(0.5));
            target += dot_product(cells[s, r][:, k], log(tail - next));
            tail = next;
          }
          target += dot_product(cells[s, r][:, K], log(tail));
        }
      }
    }"""


def data():
    """d' and c come from padded counts. `cells` is by stimulus, response, person and confidence."""
    counts = np.array(read_counts(), dtype=float)
    padded = counts + 1 / (2 * LEVELS)
    z = np.vectorize(statistics.NormalDist().inv_cdf)(padded[:, :, LEVELS:].sum(2) / padded.sum(2))
    cells = np.stack([counts[:, :, LEVELS - 1 :: -1], counts[:, :, LEVELS:]]).transpose(2, 0, 1, 3)
    return {"S": len(counts), "K": LEVELS, "d": z[:, 1] - z[:, 0], "c": -z.mean(1), "cells": cells}


def numpyro_model(S, K, d, c, cells):
    import jax.numpy as jnp
    from jax.scipy.special import erfc
    from numpyro import distributions as dist
    from numpyro import factor, sample

    effects = sample("person_sd", dist.HalfNormal()) * sample("person_z", dist.Normal().expand([S]))
    log_m_ratio = sample("mean_log_m_ratio", dist.Normal(effects.mean())) - effects.mean()
    m = d * jnp.exp(log_m_ratio + effects)
    gaps = sample("gaps", dist.LogNormal(np.log(0.5), 1).expand([2, S, K - 1]))
    sign = np.array([-1.0, 1.0])
    start = sign[:, None] * (c - sign[:, None, None] * m / 2)
    tails = erfc((start[..., None] + gaps @ np.triu(np.ones((K - 1, K)), 1)) * np.sqrt(0.5))
    masses = jnp.concatenate([tails[..., :-1] - tails[..., 1:], tails[..., -1:]], -1)
    factor("ratings", jnp.sum(cells * jnp.log(masses)) - jnp.sum(cells.sum(-1) * jnp.log(tails[..., 0])))
