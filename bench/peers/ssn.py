"""Stochastic stabilised supralinear ring network, after Hennequin et al. (2018)."""

from common import best_of, jax_build, map_threads, report, setup, timed

args = setup(["numpy", "jax", "numba"])
import numpy as np

N, TRIALS, STEPS, BURN, DT, BLOCK = 100, 256, 10000, 1000, 0.2, 64
kind, theta = np.arange(N) // 50, 2 * np.pi * (np.arange(N) % 50) / 50


def bump(angle, width):
    return np.exp((np.cos(angle) - 1) / width**2)


gap = theta[:, None] - theta
W = (
    np.array([[1.25, -0.65], [1.2, -0.5]])[kind][:, kind]
    * bump(gap, np.pi / 4)
    / bump(theta[:50], np.pi / 4).sum()
)
H = 2 + 10 * bump(theta, np.pi / 3)
RATE = DT / np.array([20.0, 10.0])[kind]
sd = np.array([1.0, 0.5])[kind]
DECAY = np.exp(-DT / 50)
L = np.linalg.cholesky((1 - DECAY**2) * np.outer(sd, sd) * (0.9 * bump(gap, np.pi / 3) + 0.1 * np.eye(N)))
WT, LT = np.ascontiguousarray(0.3 * W.T), np.ascontiguousarray(L.T)


def with_numpy():
    def run():
        rng, sums = np.random.Generator(np.random.SFC64(1)), np.zeros((2, N))
        u, eta, a, b = np.zeros((4, TRIALS, N))
        ones = np.ones(TRIALS)
        for t in range(STEPS):
            eta *= DECAY
            eta += np.matmul(rng.standard_normal(out=a), LT, out=b)
            np.matmul(np.square(np.maximum(u, 0, out=a), out=a), WT, out=b)
            b += eta
            b += H
            b -= u
            b *= RATE
            u += b
            if t >= BURN:
                sums[0] += ones @ u
                sums[1] += ones @ np.square(u, out=a)
        return sums

    return np.__version__, run, 0.0


def with_jax():
    import jax
    import jax.numpy as jnp

    def step(state, inputs):
        (u, eta, s1, s2), (key, keep) = state, inputs
        eta = DECAY * eta + jax.random.normal(key, u.shape) @ LT
        u = u + RATE * (H - u + eta + jnp.maximum(u, 0) ** 2 @ WT)
        return (u, eta, s1 + keep * u, s2 + keep * u * u), None

    def run(key):
        inputs = jax.random.split(key, STEPS), jnp.arange(STEPS) >= BURN
        (_, _, s1, s2), _ = jax.lax.scan(step, (jnp.zeros((TRIALS, N)),) * 4, inputs)
        return jnp.stack([s1.sum(0), s2.sum(0)])

    return jax.__version__, *jax_build(run, jax.random.key(1))


def with_numba():
    import numba

    @numba.njit(fastmath=True, nogil=True, error_model="numpy")
    def block(rng, steps):
        u, eta, xi = np.zeros((BLOCK, N)), np.zeros((BLOCK, N)), np.zeros((BLOCK, N))
        r, drive, kick = np.zeros((BLOCK, N)), np.zeros((BLOCK, N)), np.zeros((BLOCK, N))
        sums = np.zeros((2, N))
        for t in range(steps):
            for b in range(BLOCK):
                for i in range(N):
                    xi[b, i] = rng.standard_normal()
            np.dot(xi, LT, kick)
            np.dot(r, WT, drive)
            keep = 1.0 if t >= BURN else 0.0
            for b in range(BLOCK):
                for i in range(N):
                    e = DECAY * eta[b, i] + kick[b, i]
                    v = u[b, i] + RATE[i] * (H[i] - u[b, i] + e + drive[b, i])
                    eta[b, i], u[b, i], r[b, i] = e, v, max(v, 0.0) ** 2
                    sums[0, i] += keep * v
                    sums[1, i] += keep * v * v
        return sums

    def one(seed, steps=STEPS):
        return block(np.random.Generator(np.random.SFC64(seed)), steps)

    return (
        numba.__version__,
        lambda: sum(map_threads(args, one, range(TRIALS // BLOCK))),
        timed(lambda: one(0, 0))[1],
    )


version, run, build_s = globals()["with_" + args.peer]()
sums, run_s, cpu_s = best_of(args, run)
mean, square = np.asarray(sums) / (TRIALS * (STEPS - BURN))
spread = np.sqrt(square - mean**2)
report(
    args,
    "ssn",
    version,
    build_s,
    run_s,
    cpu_s,
    mean=mean.mean(),
    sd=spread.mean(),
    mean_unit0=mean[0],
    sd_unit0=spread[0],
)
