"""Random power models, to hide behind a virtual scope."""

import numpy as np

from ladderlab.firmware.leakage import CLASSES, TERMS, Leakage
from ladderlab.firmware.leakage_text import leakage_toml


def random_model(path, seed, *, terms=10, noise=2.5):
    """Write a model of so many terms, at random offsets and some of them negative, with an undershoot."""
    random = np.random.default_rng(seed)
    names = ["load_ones", "store_ones", *random.choice(TERMS, terms - 2, replace=False)]
    weights = {
        str(name): {
            "value": float(random.uniform(0.3, 1) * (1 if index < 2 else random.choice([1, 1, 1, -0.5]))),
            "offset": int(random.integers(-1, 2)),
        }
        for index, name in enumerate(names)
    }
    cycles = np.arange(24)
    response = 1.05 * np.exp(-cycles / random.uniform(0.6, 2)) - 0.05 * np.exp(-cycles / 12)
    analogue = {
        "gain": 8,
        "response": response.tolist(),
        "pulse_decay": float(random.uniform(1, 2)),
        "noise": 8 * noise,
        "noise_correlation": float(random.uniform(0, 0.6)),
    }
    levels = {name: float(random.uniform(20, 100)) for name in CLASSES}
    model = Leakage.parse({"levels": levels, "weights": weights, "analogue": analogue}, "a random model")
    path.write_text(leakage_toml(model, "A random model."), encoding="utf-8")
    return path
