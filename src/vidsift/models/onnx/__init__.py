"""Published models on ONNX Runtime, in 8 bits, on NumPy arrays. See docs/runtimes.md."""

from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:  # Listing the converted models must not cost NumPy's start.
    import numpy as np
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float32]"
Integers: TypeAlias = "NDArray[np.int64]"

BERTS = "bert", "roberta", "xlm-roberta"  # by `model_type`; they share their layers
