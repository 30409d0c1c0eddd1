import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from pullback.core.compiled import jit
from pullback.core.compiled.jit import fast_kernel, kernel


def test_a_strict_kernel_rounds_alike_whatever_was_compiled_before_it(rng):
    # A function with no file is never cached, and so is compiled now.
    fast, strict = (each(eval("lambda x, y: x * y")) for each in (fast_kernel, kernel))
    values = rng.normal(size=(200, 4)).astype(np.float32)
    pairs = values.view(np.complex64)
    fast(*pairs[0])
    a, b, c, d = values.T
    assert [strict(*pair).real for pair in pairs] == (a * c - b * d).tolist()


_KERNEL = """
from pullback.core.compiled.jit import kernel
{imports}

@kernel
def {name}():
    return {value}
"""


@pytest.fixture
def package(tmp_path):
    """A package of two kernels. Gives functions to install the callee, and to run the caller."""
    root = tmp_path / "pullback"
    (root / "core" / "compiled").mkdir(parents=True)
    shutil.copy(jit.__file__, root / "core" / "compiled")
    (root / "__init__.py").touch()
    imports = "from pullback.callee import callee"
    (root / "caller.py").write_text(_KERNEL.format(imports=imports, name="f", value="callee()"))

    def install(value):
        (root / "callee.py").write_text(_KERNEL.format(imports="", name="callee", value=value))

    def run(before=""):
        code = f"{before}\nfrom pullback.caller import f\nprint(f(), len(f.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return install, run


def test_an_upgrade_runs_the_new_callee(package):
    install, run = package
    install(1)
    assert [run(), run()] == [["1", "0"], ["1", "1"]]
    install(2)
    assert run() == ["2", "0"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_stops_nothing_and_revives_no_old_kernel(package):
    install, run = package
    install(1)
    run()
    install(2)
    # There is room for an index, but not for the code that it points to.
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
    assert [run(full), run()] == [["2", "0"], ["2", "0"]]
