"""The nonlinear growth model (Gordon et al. 1993): a series, and its bootstrap particle filter in numba."""

import numpy as np

Q = np.sqrt(10.0)


def force(steps):
    return 8 * np.cos(1.2 * np.arange(1, steps + 1))


def series(steps):
    y, truth = np.empty(steps), 0.1
    for t, push in enumerate(force(steps), 1):
        truth = truth / 2 + 25 * truth / (1 + truth**2) + push + np.sqrt(20) * np.sin(t * t)
        y[t - 1] = truth**2 / 20 + np.sqrt(2) * np.cos(3 * t * t)
    return y


def numba_filter(P, Y):
    """A function of a generator and a number of steps, which gives the log evidence with P particles."""
    import numba

    FORCE = force(len(Y))

    @numba.njit(fastmath=True, error_model="numpy")
    def run(rng, steps):
        x, moved, w, marks = np.empty(P), np.empty(P), np.empty(P), np.empty(P + 2, np.int32)
        for i in range(P):
            x[i] = np.sqrt(5.0) * rng.standard_normal()
        evidence = 0.0
        for t in range(steps):
            for i in range(P):
                moved[i] = Q * rng.standard_normal()
            for i in range(P):
                moved[i] += x[i] / 2 + 25 * x[i] / (1 + x[i] ** 2) + FORCE[t]
                w[i] = -0.5 * (Y[t] - moved[i] ** 2 / 20) ** 2
            top, total = -1e300, 0.0
            for i in range(P):
                top = max(top, w[i])
            for i in range(P):
                total += np.exp(w[i] - top)
                w[i] = total
            evidence += top + np.log(total)
            u, parent = rng.random(), 0
            marks[:] = 0  # branch-free systematic resampling
            for i in range(P - 1):
                marks[int(np.ceil(w[i] * (P / total) - u))] = i + 1
            for i in range(P):
                parent = max(parent, marks[i])
                x[i] = moved[parent]
        return evidence - steps * (np.log(P) + 0.5 * np.log(2 * np.pi))

    return run
