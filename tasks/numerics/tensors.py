"""What every torch stage shares. Importing this imports torch."""

import warnings

import numpy as np
import torch
from scipy import sparse

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")


def pick_device() -> torch.device:
    """A GPU if there is one. On the CPU each fit takes one thread, and fits run side by side."""
    torch.set_num_threads(1)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def to_tensor(array: np.ndarray | sparse.csr_array, device: torch.device) -> torch.Tensor:
    if isinstance(array, np.ndarray):
        return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)
    parts = (to_tensor(part, device) for part in (array.indptr, array.indices, array.data))
    return torch.sparse_csr_tensor(*parts, size=array.shape)


def to_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


def initialise(module: torch.nn.Module, rng: np.random.Generator, gain: float = 1) -> None:
    """Glorot weights and zero biases, from `rng` because threads share torch's own generator."""
    with torch.no_grad():
        for parameter in module.parameters():
            bound = gain * np.sqrt(6 / sum(parameter.shape)) if parameter.ndim == 2 else 0
            parameter.copy_(torch.from_numpy(rng.uniform(-bound, bound, tuple(parameter.shape))))
