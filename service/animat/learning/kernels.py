"""How kernels are compiled, and the small pieces that all of them use: bit sets, hashes, randomness."""

import hashlib
import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, register_jitable
from numba.typed import List
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Array = NDArray[Any]


@cache
def _cache_directory(folder: Path) -> str:
    # numba checks only a kernel's own file, and would keep stale copies of what it calls in others.
    shared = Path(__file__).parent
    paths = {*shared.glob("*.py"), *(folder.glob("*.py") if folder.is_relative_to(shared) else ())}
    sources = b"".join(path.read_bytes() for path in sorted(paths))
    checks = "-checked" if numba.config.BOUNDSCHECK else ""
    base = numba.config.CACHE_DIR or platformdirs.user_cache_dir("animat")
    return os.fspath(Path(base, hashlib.sha256(sources).hexdigest()[:16] + checks))


def kernel(function: Function) -> Function:
    """Compiles a function on first use, to run without the GIL, and keeps the result on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_directory(Path(function.__code__.co_filename).parent)
    try:
        compiled.enable_caching()
    except RuntimeError:
        pass  # nowhere is writable, so it is compiled at every start
    finally:
        numba.config.CACHE_DIR = usual
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """For a function that only kernels call. It compiles in half the time, since Python needs no way in."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def lean(function: Function) -> Function:
    """An inner function that makes and returns no array, so that it can be inlined and count no references."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function))


@kernel
def _list_of(item: Any) -> Any:
    items = List()
    items.append(item)
    return items


@kernel
def _append(items: Any, item: Any) -> None:
    items.append(item)


def typed_list(items: Iterable[Item]) -> list[Item]:
    """A list for kernels. The methods of numba's own List would be compiled anew in every process."""
    first, *others = items
    result = _list_of(first)
    for item in others:
        _append(result, item)
    return cast(list[Item], result)


# A bit set is an array of int64 words. Unsigned words would turn to floats when mixed with integers.


def words_for(bits: int) -> int:
    return max(1, -(-bits // 64))


def unpack_bits(words: Array) -> Array:
    """One boolean per bit, along the last axis."""
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, bitorder="little").view(bool)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@lean
def lowest_bit(word: int) -> int:
    return int(trailing_zeros(word))


@lean
def has_bit(words: Array, bit: int) -> bool:
    return bool((words[bit >> 6] >> (bit & 63)) & 1)


@lean
def set_bit(words: Array, bit: int) -> None:
    words[bit >> 6] |= 1 << (bit & 63)


@kernel
def mask_of(booleans: Array) -> Array:
    """The bit set of the places that are true."""
    words = np.zeros(max(1, (len(booleans) + 63) // 64), np.int64)
    for bit in range(len(booleans)):
        if booleans[bit]:
            set_bit(words, bit)
    return words


@kernel
def mix(value: int) -> int:
    """Scrambles 64 bits one to one, with the finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits: Any = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    signed: Any = np.int64(bits ^ (bits >> np.uint64(31)))
    return signed  # type: ignore[no-any-return]


@kernel
def fold(digest: int, value: int) -> int:
    """Adds a value to a hash."""
    return mix(digest ^ mix(value)) ^ 0x2545F4914F6CDD1D


@kernel
def to_unit(bits: int) -> float:
    """Maps 64 random bits to [0, 1)."""
    return (bits & ((1 << 53) - 1)) / (1 << 53)


@kernel
def draw_bits(random: Array) -> int:
    """Advances the random state, which is the array's first element."""
    random[:1].view(np.uint64)[0] += np.uint64(0x9E3779B97F4A7C15)
    return mix(random[0])


@kernel
def draw(random: Array) -> float:
    return to_unit(draw_bits(random))
