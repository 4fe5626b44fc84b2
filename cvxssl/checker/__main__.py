"""Run the checker as a module, a copied folder or a zip file."""

import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    package = __package__ or "checker"
    if not __package__:  # Python runs a folder or a zip file as no package, and the relative imports need one.
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(Path(__file__).parent)]
    sys.exit(import_module(".files", package).main(sys.argv[1:]))
