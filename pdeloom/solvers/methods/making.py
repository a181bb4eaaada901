"""From a method's name, or a user's own method, to the method."""

from pdeloom.problems import Problem
from pdeloom.solvers.ansatz.built_in import BuiltIn
from pdeloom.solvers.methods import load_method
from pdeloom.solvers.methods.base import Method
from pdeloom.solvers.methods.foreign import OwnModule
from pdeloom.solvers.methods.hc import ExtraFieldsPinn, FirstOrderMethod
from pdeloom.solvers.methods.own import OwnMethod
from pdeloom.solvers.paper.plan import plan_for
from pdeloom.solvers.settings import Settings


def make_method(
    chosen: str | OwnMethod, problem: Problem, built_in: BuiltIn | None, settings: Settings
) -> Method:
    if isinstance(chosen, OwnMethod) and chosen.module:
        return OwnModule(problem, built_in, chosen.module)
    name = chosen.base if isinstance(chosen, OwnMethod) else chosen
    method = ExtraFieldsPinn if settings.extra_fields else load_method(name)
    if issubclass(method, FirstOrderMethod) and settings.recipe == "paper":
        return method(problem, built_in, plan_for(problem, settings))
    return method(problem, built_in)
