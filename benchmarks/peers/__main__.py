"""Time one solver in this fresh process, and save its answer and its clocks to OUT.npz.

    python -m peers MODULE SETTINGS_JSON LAUNCHED LIMIT OUT.npz

The process is ended if its first answer is not there within LIMIT seconds (0 for no limit).
"""

import json
import signal
import sys
import time
from importlib import import_module

import numpy as np

module, settings, launched, limit, out = sys.argv[1:]
signal.setitimer(signal.ITIMER_REAL, float(limit))
prepare = import_module(f"peers.{module}").prepare
imported = time.time()
solve = prepare(**json.loads(settings))
solve()
first = time.time()
signal.setitimer(signal.ITIMER_REAL, 0)
(rows, columns), u = solve()
seconds = [time.time() - first, first - imported, first - float(launched)]
np.savez(out, rows=rows, columns=columns, u=u, seconds=seconds)
