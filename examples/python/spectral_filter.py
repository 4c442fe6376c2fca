"""Takes noise out of a signal. It is plain NumPy, but the samples exist only on a worker."""

import farhand as np

RATE = 8192  # Samples a second.


def main() -> None:
    rng = np.random.default_rng(0)
    t = np.arange(32 * RATE) / RATE
    clean = np.sin(2 * np.pi * 440 * t) + 0.5 * np.sin(2 * np.pi * 660 * t)
    noisy = clean + rng.normal(scale=2, size=t.shape)

    spectrum = np.fft.rfft(noisy)
    power = np.abs(spectrum) ** 2
    strong = power > 50 * np.median(power)
    filtered = np.fft.irfft(spectrum * strong, len(t))

    print("Tones in Hz:", np.fft.rfftfreq(len(t), 1 / RATE)[strong].tolist())
    print(f"Noise before: {np.std(noisy - clean):.3f}")
    print(f"Noise after: {np.std(filtered - clean):.3f}")


if __name__ == "__main__":
    main()
