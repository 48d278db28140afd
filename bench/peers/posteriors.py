"""The data of three posteriors, and the effective sample size of a peer's draws."""

import statistics

import numpy as np


def schools_data():
    return {
        "y": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
        "sigma": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
    }


def gsm_data():
    i, j = np.arange(64)[:, None], np.arange(32)
    dx, dy = i % 8 - (1.5 + 4 * (j % 2)), i // 8 - (1.5 + 4 * (j // 2 % 2))
    angle, phase = np.pi / 4 * (j // 4 % 4), np.pi / 2 * (j // 16)
    A = np.exp(-(dx**2 + dy**2) / 4.5) * np.cos(np.pi / 2 * (dx * np.cos(angle) + dy * np.sin(angle)) + phase)
    A /= np.linalg.norm(A, axis=0)
    return {"A": A, "x": np.sqrt(2) * (A @ np.sin((j + 1) ** 2) + 0.1 * np.cos(3 * (i[:, 0] + 1) ** 2))}


def glm_data():
    n, k = np.arange(1, 5001), np.arange(1, 21)
    X = np.sin(np.outer(n, np.sqrt(k + 1)))
    rate = np.exp(0.5 + X @ (0.3 * np.cos(k)))
    pmf = np.exp(-rate)[:, None] * np.cumprod(np.c_[np.ones(5000), rate[:, None] / np.arange(1, 200)], 1)
    return {"X": X, "y": (pmf.cumsum(1) < (n * 0.6180339887498949 % 1)[:, None]).sum(1)}


def bulk_ess(x):
    """Rank-normalised split-chain ESS (Vehtari et al. 2021) of a chains x draws array."""
    x = x.reshape(2 * len(x), -1)
    _, which, ties = np.unique(x.ravel(), return_inverse=True, return_counts=True)
    ranks = (ties.cumsum() - (ties - 1) / 2)[which].reshape(x.shape)
    z, n = np.vectorize(statistics.NormalDist().inv_cdf)((ranks - 0.375) / (x.size + 0.25)), x.shape[1]
    acov = np.fft.irfft(np.abs(np.fft.rfft(z - z.mean(1, keepdims=True), 2 * n)) ** 2)[:, :n].mean(0) / n
    rho = 1 - (acov[0] * n / (n - 1) - acov) / (acov[0] + z.mean(1).var(ddof=1))
    rho[0] = 1
    pairs = np.minimum.accumulate(rho.reshape(-1, 2).sum(1))
    return x.size / max(2 * pairs[pairs > 0].sum() - 1, 1 / np.log10(x.size))
