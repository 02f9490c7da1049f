"""`faults.planted:NAME` is a faulty backend or pass, and `faults.planted:A__B` a backend with both faults."""

from .catalogue import FAULTS, JOINT, Planted


def __getattr__(name: str) -> Planted:
    if name in FAULTS:
        return FAULTS[name].planted
    parts = name.split(JOINT)
    for part in parts:
        if part not in FAULTS or FAULTS[part].is_pass:
            raise AttributeError(f"{part!r} is not a backend fault")
    return type(name, tuple(FAULTS[part].planted for part in parts), {"__module__": __name__})
