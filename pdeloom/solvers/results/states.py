"""What training needs to go on, as plain data: JSON's types, and tensors."""

import json
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import torch

State = dict[str, Any]


def is_plain(value: Any) -> bool:
    """Whether a state may hold this."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    return isinstance(value, torch.Tensor | str | float | int | None)


def pack(state: State) -> tuple[str, dict[str, np.ndarray]]:
    """JSON that points into one flat array for each number type, since small arrays are slow."""
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    filled: Counter[str] = Counter()

    def place(tensor: torch.Tensor) -> State:
        values = tensor.numpy(force=True)
        name = values.dtype.name
        parts[name].append(values.ravel())
        start = filled[name]
        filled[name] += values.size
        return {"in": name, "from": start, "to": filled[name], "shape": values.shape}

    text = json.dumps(state, default=place)
    return text, {name: np.concatenate(each) for name, each in parts.items()}


def unpack(text: str, arrays: dict[str, np.ndarray]) -> State:
    def fetch(node: State) -> Any:
        if node.keys() != {"in", "from", "to", "shape"}:
            return node
        return torch.tensor(arrays[node["in"]][node["from"] : node["to"]].reshape(node["shape"]))

    return json.loads(text, object_hook=fetch)
