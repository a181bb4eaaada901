"""The size of a network under the paper recipe, without training it. This imports torch."""

from pdeloom.comparisons.outcome import Outcome
from pdeloom.comparisons.plan import Entrant
from pdeloom.comparisons.rows import Row
from pdeloom.solvers.methods.making import make_method
from pdeloom.solvers.paper.conditions import paper_built_in
from pdeloom.solvers.paper.plan import plan_for


def counted(entrant: Entrant) -> Row:
    problem, settings = entrant.problem, entrant.runs[0]
    plan = plan_for(problem, settings)
    method = make_method(settings.method, problem, paper_built_in(problem, plan), settings)
    model = method.model(method.paper_architecture(plan, settings))
    return Row(entrant, [Outcome("counted", parameters=model.parameter_count)])
