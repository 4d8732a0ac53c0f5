"""Batches from data files, in epochs that hold every row once whatever the files, the memory window and the workers."""

try:
    from ._files import DataError
    from .loader import Loader
except ModuleNotFoundError as error:
    if error.name not in ("numpy", "pyarrow"):
        raise
    raise ImportError("trimtab.data needs the extra `data`: pip install numpy pyarrow") from None

__all__ = ["DataError", "Loader"]
