"""Whether what an optimised program does is allowed by what the original did."""

from itertools import zip_longest


def refines(old, new):
    """Poison may become anything. All NaNs are equal, and the two zeros are not."""
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(refines, old, new))
    return old is None or (repr(old) == repr(new) if isinstance(old, float) else old == new)


def difference(old, new):
    """What is wrong with the outcome `new`, or None. `old` must be binding."""
    if not new.binding():
        return f"undefined behaviour: {new.message}" if new.end == "undefined" else "it does not end"
    for number, (expected, found) in enumerate(zip_longest(old.trace, new.trace, fillvalue="no call")):
        if not refines(expected, found):
            return f"external call {number}: expected {expected}, found {found}"
    for part in ("end", "message", "results", "memory"):
        if not refines(getattr(old, part), getattr(new, part)):
            return f"{part}: expected {getattr(old, part)}, found {getattr(new, part)}"
    return None


class Reference:
    """A program's outcomes, on those of the inputs on which it ends without undefined behaviour."""

    def __init__(self, program, inputs, steps=4000):
        runs = [(arguments, program.run(arguments, steps)) for arguments in inputs]
        self.runs, self.steps = [run for run in runs if run[1].binding()], steps

    def objection(self, program):
        """The first input on which `program` does not refine it, with the difference, or None."""
        for arguments, outcome in self.runs:
            if found := difference(outcome, program.run(arguments, 20 * self.steps)):
                aliased = len({id(a) for a in arguments if isinstance(a, list)}) == 1
                return f"input: {arguments}{' (the memrefs alias)' * aliased}\n{found} (None is poison)"
        return None
