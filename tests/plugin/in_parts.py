from faults.plain import PlainBackend


class InParts(PlainBackend):
    """It fails on any case that is to run as one whole window."""

    hints = ("window_parts",)

    def run(self, case):
        assert case.hints.window_parts > 1
        return super().run(case)
