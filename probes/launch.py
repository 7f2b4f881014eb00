"""Entry point inside a stack: `launch.py REQUEST`, or `launch.py --serve`."""

import importlib
import importlib.util
import os
import sys

if __name__ == "__main__":
    # Neither this folder nor its parent may be on sys.path: their names would shadow libraries.
    folder = os.path.dirname(os.path.abspath(__file__))
    del sys.path[0]
    spec = importlib.util.spec_from_file_location(
        "probes", os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
    )
    assert spec is not None
    sys.modules["probes"] = importlib.util.module_from_spec(spec)
    importlib.import_module("probes.harness").main(sys.argv[1:])
