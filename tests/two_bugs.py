from faults.plain import PlainBackend


class TwoBugs(PlainBackend):
    def clamp(self, step):
        raise RuntimeError("no clamp kernel")

    def transpose(self, step):
        return step.x.reshape(step.result.shape)
