"""The one way in which a function is compiled."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba

# Everything in fast-math that helps a loop to vectorise, and nothing that breaks NaN or inf.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def _compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    # Kernels are serial and release the GIL: joblib runs tiles side by side, and Numba's own
    # threads can kill the process when started from several of joblib's.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    # A kernel that is called instead of inlined is optimised once in the process that compiles it,
    # and twice on its way into the cache, so the first run would round unlike all later ones.
    options["forceinline"] = True

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(**options)(function)
        # With no writable cache folder, the kernel is compiled anew in each process.
        with contextlib.suppress(RuntimeError):
            compiled.enable_caching()
        return compiled

    return compile_lazily


#: Compile with strict IEEE arithmetic.
kernel = _compiler(fastmath=False)
#: Compile with sums reordered and multiply-adds fused, so that reductions vectorise.
fast_kernel = _compiler(fastmath=_REORDERING)
