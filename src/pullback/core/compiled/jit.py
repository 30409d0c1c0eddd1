"""The one way in which a function is compiled, and the only use of Numba's private names."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler import Compiler
from numba.extending import register_jitable

# Everything in fast-math that helps a loop to vectorise, and nothing that breaks NaN or inf.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


class _Pipeline(Compiler):
    """Numba's own, but for the helpers behind `**` and complex arithmetic.

    Numba compiles those once a process, with the fast-math flags of whichever function needs them
    first, so a kernel's rounding would depend on what else had run before it was compiled.
    """

    _helpers: ClassVar[dict[bool, dict[Any, Any]]] = {False: {}, True: {}}

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.targetctx.cached_internal_func = self._helpers[bool(self.state.flags.fastmath)]


def _package_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


_DIGEST = _package_digest()


class _Cache(FunctionCache):
    """Numba's own, but valid for one state of the whole package, and never a reason to stop.

    Numba looks only at a kernel's own file, so after an upgrade it would run the old callees.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _DIGEST, self._impl.locator.get_source_stamp()
        self._cache_file = _StampedFiles(self.cache_path, self._impl.filename_base, stamp)

    def _guard_against_spurious_io_errors(self) -> Any:
        return contextlib.suppress(OSError)


class _StampedFiles(IndexDataCacheFile):
    """The code is stamped as well as its index: a disk that fills up may take only the index."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (self._source_stamp, key) else None


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    # Kernels are serial and release the GIL: joblib runs tiles side by side, and Numba's own
    # threads can kill the process when started from several of joblib's.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    # A kernel that is called instead of inlined is optimised once in the process that compiles it,
    # and twice on its way into the cache, so the first run would round unlike all later ones.
    options["forceinline"] = True

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(pipeline_class=_Pipeline, **options)(function)
        # With no writable cache folder, the kernel is compiled anew in each process.
        with contextlib.suppress(RuntimeError):
            compiled._cache = _Cache(function)
        return compiled

    return compile_lazily


#: Compile with strict IEEE arithmetic.
kernel = _compiler(fastmath=False)
#: Compile with sums reordered and multiply-adds fused, so that reductions vectorise.
fast_kernel = _compiler(fastmath=_REORDERING)
#: For a function that kernels call. Unless told otherwise, it would inherit their inlining.
subroutine = register_jitable(
    error_model="numpy", forceinline=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
)
