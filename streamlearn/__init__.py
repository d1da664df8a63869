"""One-pass online learning by compiled SGD, with a live risk certificate."""

import lazy_loader

__version__ = "0.2.0"

# Each name in `__init__.pyi` is imported when first used, so a program pays only for what it needs.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("sklearn")  # or `import *` would need its extra


def __dir__() -> list[str]:
    return sorted(__all__)
