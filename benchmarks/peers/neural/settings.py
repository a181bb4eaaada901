"""The peers' best known settings. Where there are several, each seed counts with its best one.

Also tried, with seed 1234. Times are CPU seconds on one core, of which jinns spends about 10 on
imports and compiling, and DeepXDE 5.

jinns, Burgers. With the points crowded at the shock, the first setting took 20 s.
  3 × 16, 8,000 uniform points, ridge 1e-7                          4.6e-4 after 60 s
  3 × 16, 2,500 uniform points, 30% renewed, ridge 1e-7             4.2e-2 after 35 s
  4 × 12, 4,000 uniform points, 5% renewed, ridge 1e-6, inputs × 2  1.9e-1 after 35 s
  3 × 12, 1,024 crowded points, ridge 1e-8, inputs × 2              6.4e-4 after 20 s
jinns, Allen-Cahn. The first setting, with 2,500 uniform points, took 27 s.
  3 × 14, 2,048 points, 30% renewed, ridge 1e-9, inputs × 2         2.4e-4 after 22 s
jinns, the rest. The first setting tried reached 1e-4 within 4 s of compiling.
DeepXDE. One setting each was tried, and none reached 1e-4 in 20 s.
"""


def _mlp(depth, width, points, **others):
    return {"depth": depth, "width": width, "points": points, **others}


SETTINGS = {
    "jinns": {
        "burgers": [_mlp(3, 16, 2048, ridge=1e-7), _mlp(3, 16, 4096, ridge=1e-8)],
        "allen-cahn": [
            _mlp(3, 16, 2048, ridge=1e-7, renewed=0.3),
            _mlp(3, 16, 4096, ridge=1e-8, renewed=0.3),
        ],
        "poisson-5d": [_mlp(2, 20, 2048, ridge=1e-6)],
        "wave, c = 5": [_mlp(3, 20, 2048, ridge=1e-5, input_scale=3)],
        "kovasznay": [_mlp(2, 16, 512, ridge=1e-7, input_scale=2)],
    },
    "deepxde": {
        "burgers": [_mlp(3, 20, 2048, adam_steps=200)],
        "allen-cahn": [_mlp(3, 20, 4096, adam_steps=200)],
        "poisson-5d": [_mlp(2, 32, 1024, adam_steps=100)],
        "wave, c = 5": [_mlp(3, 20, 1024, adam_steps=100, input_scale=3)],
        "kovasznay": [_mlp(3, 24, 512, adam_steps=100, input_scale=2)],
    },
}
