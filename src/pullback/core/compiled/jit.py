"""The one way in which a function is compiled, and the only use of Numba's private names."""

import contextlib
from collections.abc import Callable
from typing import Any, ClassVar

import numba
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
            compiled.enable_caching()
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
