"""`faults.planted:NAME` is a faulty backend or pass, and `faults.planted:A__B` a backend with both faults."""

from .catalogue import FAULTS, JOINT, Planted


def __getattr__(name: str) -> Planted:
    if name in FAULTS:
        return FAULTS[name].planted
    bases = []
    for part in name.split(JOINT):
        planted = FAULTS[part].planted if part in FAULTS else None
        if not isinstance(planted, type):
            raise AttributeError(f"{part!r} is not a backend fault")
        bases.append(planted)
    return type(name, tuple(bases), {"__module__": __name__})
