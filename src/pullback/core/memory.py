"""Work that cannot fit in memory is refused before it starts."""

import sys
from collections.abc import Iterator
from pathlib import Path

from pullback.core.errors import LimitError

# Asking the system costs more than allocating this much.
_MIN_CHECKED_BYTES = 1 << 26
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def check_memory(n_bytes: float, subject: str, remedy: str) -> None:
    """Raise `LimitError` unless this process can allocate `n_bytes` more, which `subject` needs."""
    if n_bytes >= _MIN_CHECKED_BYTES and n_bytes > (free := free_memory()):
        raise LimitError(
            f"{subject} needs {n_bytes / 1e9:,.2f} GB of memory, "
            f"and {free / 1e9:,.2f} GB is free; {remedy}"
        )


def free_memory() -> int:
    """The bytes left to this process by the machine, its container and its `ulimit`."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        room += [limit - used.rss + used.shared for limit in _cgroup_limits()]
        for resource, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - size)
    return max(int(min(room)), 0)


def _cgroup_limits() -> Iterator[int]:
    """The limits of the process's control group and of those above it, in versions 1 and 2."""
    files = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}
    for line in _text(_OWN_CGROUPS).splitlines():
        _, controller, group = line.split(":", 2)
        if controller in files:
            mount, name = files[controller]
            own = Path(group.lstrip("/"))
            texts = (_text(_CGROUP_ROOT / mount / each / name) for each in (own, *own.parents))
            yield from (int(text) for text in texts if text.isdigit())


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
