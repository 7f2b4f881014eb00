"""Python imports this as it starts, in every process of a rehearsed command."""

import importlib
import importlib.util
import os
import sys

# Under a name of its own, since the user's project may have a package called probes.
_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_SPEC = importlib.util.spec_from_file_location(
    "compat_probes", os.path.join(_FOLDER, "__init__.py"), submodule_search_locations=[_FOLDER]
)
assert _SPEC is not None
sys.modules[_SPEC.name] = importlib.util.module_from_spec(_SPEC)
try:
    importlib.import_module("compat_probes.rehearsal.start").start()
except Exception as error:  # Python would go on, and run the real job
    sys.stderr.write(f"RuntimeError: a rehearsal may not start on {sys.executable}: {error!r}\n")
    os._exit(1)
