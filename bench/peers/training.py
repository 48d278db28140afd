"""One gradient of the training error of the ring network of Echeveste et al. (2020), untrained."""

from common import best_of, jax_build, report, setup

args = setup(["jax"], through=["simulation", "closure"])
import jax
import jax.numpy as jnp
import numpy as np

N, TRIALS, DT, STRIDE, BLOCKS, SAMPLES, GAIN, TAU_NOISE = 50, 50, 0.2, 50, 49, 5, 0.3, 20.0
CONTRASTS = [0, 0.125, 0.25, 0.5, 1]
SHARE = DT / np.repeat([20.0, 10.0], N)
DECAY = 1 - DT / TAU_NOISE
GAP = 2 * np.pi * np.subtract.outer(np.arange(N), np.arange(N)) / N
NARROWEST, SPAN = 0.3, np.sqrt(2) - 0.3


def ring_task():
    """What each filter sees of each image, and the target means and covariances."""
    x, y = (axis.reshape(-1, 1) for axis in np.meshgrid(*[-3 + 0.4 * np.arange(16)] * 2))
    angle = np.pi * np.arange(N) / N
    filters = np.exp(-(x**2 + y**2) / 2) * np.cos(np.pi * (x * np.cos(angle) + y * np.sin(angle)))
    filters /= np.linalg.norm(filters, axis=0)
    overlap = filters.T @ filters
    prior = 0.01 * np.eye(N) + 0.15 + 0.8 * sum(np.exp(-f) * np.cos(f * GAP) for f in range(1, N // 2))
    prior *= 4 / prior[0, 0]
    seen = np.outer(CONTRASTS, overlap @ (6 * np.exp(-((np.arange(N) - N / 2) ** 2) / (2 * 7.5**2))))
    points = np.linspace(-6, 6, 121)
    weight = np.exp(-(points**2) / 2) / np.exp(-(points**2) / 2).sum()

    def potential(feature):
        return 2.4 * np.maximum(feature + (3.5 / 2.4) ** (1 / 0.6), 0) ** 0.6

    means, covariances = [], []
    for contrast, evidence in zip(CONTRASTS, seen, strict=True):
        covariance = np.linalg.inv(np.linalg.inv(prior) + contrast**2 / 100 * overlap)
        centre, sd = contrast / 100 * covariance @ evidence, np.sqrt(np.diag(covariance))
        values = potential(centre[:, None] + sd[:, None] * points)
        means.append(values @ weight)
        rows = []
        for i in range(N):
            rho = (covariance[i] / (sd[i] * sd))[:, None, None]
            other = rho * points[:, None] + np.sqrt(np.maximum(1 - rho**2, 0)) * points
            rows.append(
                potential(centre[:, None, None] + sd[:, None, None] * other) @ weight @ (weight * values[i])
            )
        covariances.append(np.array(rows) - np.outer(means[-1], means[-1]))
    return seen, np.array(means), np.array(covariances)


SEEN, TARGET_MEAN, TARGET_COVARIANCE = ring_task()


def network(x):
    def kernel(free):
        return jnp.exp((np.cos(GAP) - 1) / (NARROWEST + SPAN * jax.nn.sigmoid(4 * free)) ** 2)

    strength = (0.01 + x["strength"] ** 2) * np.array([1, -1])
    weights = jnp.block([[strength[a, b] * kernel(x["width"][a, b]) for b in (0, 1)] for a in (0, 1)])
    sd, rho = 4 * jax.nn.sigmoid(x["noise_sd"] - 1), jax.nn.sigmoid(2 * x["noise_correlation"])
    shared = jnp.outer(sd, sd) * jnp.array([[1, rho], [rho, 1]])
    noise = jnp.kron(shared, kernel(x["noise_width"])) + 0.01 * np.eye(2 * N)
    drive = x["input_gain"] ** 2 * (0.1 + x["input_baseline"] ** 2 + SEEN / 15) ** x["input_power"] ** 2
    return weights, noise, jnp.tile(drive, 2)


def moment_error(mean, covariance, target_mean, target_covariance):
    gap = covariance[:N, :N] - target_covariance
    return jnp.mean((mean[:N] - target_mean) ** 2) / 2 + jnp.mean(jnp.diag(gap) ** 2) + jnp.mean(gap**2) / 2


def last_samples(step, start, inputs, read):
    """Runs BLOCKS blocks of STRIDE steps, and reads the state after each of the last SAMPLES.

    Running each block again on the way back is twice as fast as keeping every step.
    """

    def block(state, block_inputs):
        state = jax.lax.scan(lambda now, each: (step(now, each), None), state, block_inputs)[0]
        return state, read(state)

    samples = jax.lax.scan(jax.checkpoint(block), start, inputs)[1]
    return jax.tree.map(lambda each: each[-SAMPLES:], samples)


def simulated_error(x, key):
    weights, noise, drive = network(x)
    mixing = jnp.linalg.cholesky(noise).T
    drive = jnp.repeat(drive, TRIALS, axis=0)

    def step(state, step_key):
        u, eta = state
        u += SHARE * (drive - u + eta + GAIN * jnp.clip(u, 0, 100) ** 2 @ weights.T)
        return u, DECAY * eta + np.sqrt(2 * DT / TAU_NOISE) * jax.random.normal(step_key, u.shape) @ mixing

    first, second, rest = jax.random.split(key, 3)
    start = 2 * jax.random.normal(first, drive.shape), jax.random.normal(second, drive.shape) @ mixing
    samples = last_samples(
        step, start, jax.random.split(rest, (BLOCKS, STRIDE)), lambda state: state[0][:, :N]
    )
    pooled = samples.reshape(SAMPLES, -1, TRIALS, N).swapaxes(0, 1).reshape(-1, SAMPLES * TRIALS, N)
    covariances = jax.vmap(lambda rows: jnp.cov(rows.T))(pooled)
    return jax.vmap(moment_error)(pooled.mean(1), covariances, TARGET_MEAN, TARGET_COVARIANCE).mean()


def closure_error(x, _key):
    weights, noise, drives = network(x)
    weights, kick = GAIN * SHARE[:, None] * weights, np.outer(SHARE, SHARE) * noise

    def one_stimulus(task):
        drive, *target = task

        def step(state, _):
            mean, covariance, cross = state
            sd = jnp.sqrt(jnp.diag(covariance))
            above, density = jax.scipy.stats.norm.cdf(mean / sd), jax.scipy.stats.norm.pdf(mean / sd)
            rate = (mean**2 + sd**2) * above + mean * sd * density
            move = np.diag(1 - SHARE) + weights * 2 * (mean * above + sd * density)
            cross = cross @ move.T
            covariance = move @ covariance @ move.T + cross + cross.T + kick
            return mean + SHARE * (drive - mean) + weights @ rate, covariance, DECAY * (cross + kick)

        start = jnp.zeros(2 * N), 4 * jnp.eye(2 * N), jnp.zeros((2 * N, 2 * N))
        return last_samples(
            step, start, jnp.zeros((BLOCKS, STRIDE)), lambda state: moment_error(*state[:2], *target)
        ).mean()

    return jax.lax.map(one_stimulus, (drives, TARGET_MEAN, TARGET_COVARIANCE)).mean()


free_width = np.log((0.8 - NARROWEST) / (SPAN - 0.8 + NARROWEST)) / 4
START = {
    "strength": np.full((2, 2), 0.1),
    "width": np.full((2, 2), free_width),
    "noise_sd": np.ones(2),
    "noise_correlation": np.log(4) / 2,
    "noise_width": free_width,
    "input_gain": 1.0,
    "input_baseline": 1.0,
    "input_power": 1.0,
}
error = simulated_error if args.through == "simulation" else closure_error
run, build_s = jax_build(jax.value_and_grad(error), START, jax.random.key(1))
(value, slope), run_s, cpu_s = best_of(args, run)
report(
    args,
    "training",
    jax.__version__,
    build_s,
    run_s,
    cpu_s,
    error=float(value),
    slope=float(slope["input_gain"]),
)
