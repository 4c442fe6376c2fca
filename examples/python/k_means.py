"""Clusters points with k-means. It is plain NumPy, but the points exist only on a worker."""

import farhand as np


def distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared, from each point to each centre."""
    squares = (points**2).sum(axis=1, keepdims=True) + (centres**2).sum(axis=1)
    return np.maximum(squares - 2 * points @ centres.T, 0)


def first_centres(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """By k-means++, in which a point that is far from every centre is likelier to be the next."""
    centres = rng.choice(points, 1)
    while len(centres) < k:
        nearest = distances(points, centres).min(axis=1)
        centres = np.vstack([centres, rng.choice(points, p=nearest / nearest.sum())])
    return centres


def k_means(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    centres = first_centres(points, k, rng)
    for _ in range(100):
        members = distances(points, centres).argmin(axis=1) == np.arange(k)[:, None]
        previous, centres = centres, members @ points / members.sum(axis=1, keepdims=True)
        if np.allclose(previous, centres):
            break
    return centres


def main() -> None:
    rng = np.random.default_rng(0)
    truth = rng.uniform(-50, 50, (5, 8))
    points = rng.normal(rng.choice(truth, 100_000))
    centres = k_means(points, len(truth), rng)
    error = np.sqrt(distances(truth, centres).min(axis=1)).max()
    print(f"Each true centre is within {error:.3f} of one that was found")


if __name__ == "__main__":
    main()
