"""From a method's name, or a user's own method, to the method."""

from pdeloom.problems import Problem
from pdeloom.solvers.built_in import BuiltIn
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.foreign import OwnModule
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.settings import Settings


def make_method(
    chosen: str | OwnMethod, problem: Problem, built_in: BuiltIn | None, settings: Settings
) -> Method:
    if not isinstance(chosen, OwnMethod):
        return load_method(chosen)(problem, built_in)
    if chosen.module:
        return OwnModule(problem, built_in, chosen.module)
    return load_method(chosen.base)(problem, built_in)
