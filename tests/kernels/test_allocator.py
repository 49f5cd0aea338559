import os
import platform
import subprocess
import sys

import pytest

CODE = "from minigrad.kernels.allocator import keep_freed_memory as f; print(f.cache_info().misses, f())"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
@pytest.mark.parametrize(("settings", "changed"), [({}, True), ({"MALLOC_TRIM_THRESHOLD_": "100000"}, False)])
def test_importing_changes_nothing_and_the_users_settings_win(settings, changed):
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("MALLOC_", "GLIBC_"))}
    assert subprocess.check_output([sys.executable, "-c", CODE], env=clean | settings, text=True).split() == [
        "0",
        str(changed),
    ]
