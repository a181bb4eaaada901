"""Each mistake gets one message with its place, its cause and the nearest valid name."""

import pytest

from pdeloom.errors import InputError
from pdeloom.problems import Problem, load_problem
from pdeloom.problems.structure import concerns

HEAT = {
    "fields": ["u"],
    "equations": ["u_t = nu*u_xx"],
    "parameters": {"nu": 0.1},
    "domain": {"t": [0, 1], "x": [0, 1]},
    "conditions": {"initial": "u = sin(pi*x)", "boundary": "u = 0"},
}
SQUARE = {"x": [0, 1], "y": [0, 1]}
DISC = {"center": 0.5, "radius": 0.2}
ROUND = SQUARE | {"inside": DISC}


def heat(**changes):
    """The heat problem with some tables' keys added, replaced or (with None) removed."""
    keys = HEAT | changes
    for name in HEAT.keys() & changes.keys() - {"fields", "equations"}:
        keys[name] = {k: v for k, v in (HEAT[name] | changes[name]).items() if v is not None}
    return keys


def steady(equation="lap(u) = 1", domain=SQUARE, conditions=None, **keys):
    conditions = {"boundary": "u = 0"} if conditions is None else conditions
    return {"fields": "u", "equations": equation, "domain": domain, "conditions": conditions} | keys


def refused(keys, *phrases):
    with pytest.raises(InputError) as caught:
        Problem(**keys)
    for phrase in phrases:
        assert phrase in str(caught.value)


@pytest.mark.parametrize(
    ("equation", "phrase"),
    [
        ("u_t = nuu*u_xx", "unknown name 'nuu'. Did you mean 'nu'?"),
        ("u_t = mu*u_xx", "Did you mean 'nu'?"),
        ("u_t = sine(u)", "unknown function 'sine'. Did you mean 'sin'?"),
        ("u_t = ln(u)", "Did you mean 'log'?"),
        ("u_t = 2x", "Did you mean '2*x'?"),
        ("u_t = (1 + x)(1 - x)", "operator is missing"),
        ("u_t = nu(x)*u_xx", "'nu' is not a function"),
        ("u_t = nu_x", "write diff(nu, x)"),
        ("u_t = e^x", "exp(1)"),
        ("u_t = 2i*u", "2j"),
        ("u_t = 0,1*u_xx", "decimals with a point"),
        ("u_t - u_xx", "needs an '='"),
        ("u_t == u_xx", "single '='"),
        ("u_t = u_xx = 0", "only one '='"),
        ("u_t =", "is empty"),
        ("u_t = u_xx +", "missing after '+'"),
        ("u_t = * u", "cannot be read near"),
        ("u_t = sin(x", "never closed"),
        ("u_t = “u_xx”", "curly quotes"),
        ("u_t = u''", "diff(u, x)"),
        ("u_t = u_yy", "derivative along no axis; the axes are t, x"),
        ("u_t = diff(u, y)", "unknown name 'y'"),
        ("u_t = diff(u, 2)", "diff needs an axis"),
        ("u_t = diff(u, x, 1.5)", "whole number"),
        ("u_t = dn(u)", "only in a condition on a face"),
        ("u_t = n_x*u", "only in a condition on a face"),
        ("u_t = atan2(x)", "takes 2 arguments, not 1"),
        ("u_t = x < 1", "is a test, not a number"),
        ("u_t = where(x, 1, 2)", "not a test"),
        ("u_t = sum([1, 2] + [1, 2, 3])", "lists of 2 and 3"),
        ("u_t = [1, 2]", "Reduce the list"),
        ("u_t = div([u, u])", "an element for each axis"),
        ("u_t = u/(nu - 0.1)", "divides by zero"),
        ("u_t = log(0)", "not a finite number"),
        ("u_t = tan(pi/2)", "not a finite number"),
        ("u_t = sqrt(-nu)*u", "is not real"),
        ("u_t = 1e999", "double precision"),
        ("u_t = where(u > 1j, 1, 0)", "needs real values"),
        ("x = 1", "says nothing about any field"),
        ("u_t = __import__('os')", "has no meaning"),
        ("u_t = u.real", "has no meaning"),
        ("u_t = 9^9^9", "limit of 10,000"),
        ("u_t = ((9^300)^300)^300", "double precision"),
        ("u_t = 2^x*2^(1e60 - x)", "not a finite number"),
        ("u_t = exp(exp(exp(9)))", "not a finite number"),
        ("u_t = diff(u, x, 1000000)", "limit of 12"),
        ("u_t = diff(tanh(u*x)/(1 + exp(u_x)), x, 10)", "limit of 10,000 operations"),
        ("u_t = u_" + "x" * 13, "limit of 12"),
        pytest.param("u_t = " + "(" * 200 + "u" + ")" * 200, "limit of 100", id="deep"),
        pytest.param("u_t = " + "-" * 5000 + "u", "too many operations", id="signs"),
        pytest.param("u_t = u" + " + u" * 6000, "limit of 20,000", id="long"),
    ],
)
def test_in_an_equation(equation, phrase):
    refused(heat(equations=[equation]), f'equation 1, in "{equation[:20]}', phrase)


DOUBLING = {f"a{k + 1}": f"sin(a{k}) + cos(a{k})" for k in range(40)} | {"a0": "x"}
CHAIN = {f"a{k}": f"a{k + 1}" for k in range(2000)} | {"a2000": 1}


@pytest.mark.parametrize(
    ("keys", "place", "phrase"),
    [
        (HEAT | {"paramters": {}}, "paramters", "Did you mean 'parameters'?"),
        (HEAT | {"domain": None}, "domain", "missing"),
        (HEAT | {"conditions": "u = 0"}, "[conditions]", "a table"),
        (heat(fields=["u", "u"]), "fields", "already a field"),
        (heat(fields=["u", "v"]), "equations", "makes 2; this list has 1"),
        (heat(fields=["u", "v"], equations=["u_t = 0", "u_x = 0"]), "equations", "field v"),
        (heat(parameters={"nu": "a", "a": "2*nu"}), "[parameters] a", "circle: nu → a → nu"),
        (heat(parameters={"nu": "1/z"}), '[parameters] nu, in "1/z"', "unknown name 'z'"),
        (heat(parameters={"nu": float("nan")}), "[parameters] nu", "not a finite number"),
        (heat(parameters={"nu": True}), "[parameters] nu", "a number or an expression"),
        (heat(parameters={"pi": 3}), "[parameters] pi", "part of the format"),
        (heat(parameters={"x": 3}), "[domain] x", "already a parameter"),
        (heat(parameters={"k": {"rang": [0, 1]}}), "[parameters] k", "Did you mean 'range'?"),
        (heat(parameters=DOUBLING), "[parameters] a", "limit of 1,000,000"),
        (heat(parameters=CHAIN), "[parameters] a", "nested too deeply"),
        (heat(domain={"x": [1, 0]}), "[domain] x", "reversed. Did you mean [0, 1]?"),
        (heat(domain={"x": [1, 1]}), "[domain] x", "empty"),
        (heat(domain={"x": [0, float("inf")]}), "[domain] x", "not a finite number"),
        (heat(domain={"x": [0, "t"]}), "[domain] x", "depends on t"),
        (heat(domain={"periodc": ["x"]}), "[domain] periodc", "Did you mean 'periodic'?"),
        (heat(domain={"periodic": ["X"]}), "[domain] periodic", "Did you mean 'x'?"),
        (heat(domain={"y": {"range": [0, 1], "count": 2.5}}), "[domain] y", "whole number"),
        (heat(domain={"y": {"range": [0, 1], "count": 1e12}}), "[domain] y", "limit of 2,000"),
        (heat(domain={"xx": [0, 1]}), "equation 1", "'u_xx' is ambiguous"),
        (heat(exact={"U": "0"}), "[exact] U", "Did you mean 'u'?"),
        (heat(exact={"u": "u_x"}), "[exact] u", "cannot hold a field"),
        (heat(unknowns={"D": 1}), "[unknowns] D", "in no equation"),
        (heat(data={"file": "absent.csv"}), "[data]", "absent.csv"),
        (heat(conditions={"boundry": "u = 0"}), "[conditions] boundry", "mean 'boundary'?"),
        (heat(conditions={"x = 2": "u = 0"}), '[conditions] "x = 2"', 'Did you mean "x = 1"?'),
        (heat(conditions={"y = 0": "u = 0"}), '"y = 0"', "'y' is not an axis"),
        (heat(conditions={"x = 0": "u = 0", "x=0.0": "u = 1"}), '"x=0.0"', "same place"),
        (heat(conditions={"t = 0": "u = 0"}), '"t = 0"', 'same place as "initial"'),
        (heat(conditions={"x = 0": "u = 0", "x = 1": "u = 0"}), "boundary", "matches no point"),
        (heat(conditions={"x < 2": "u = 0"}), '"x < 2"', "where("),
        (heat(conditions={"x = x": "u = 0"}), '"x = x"', "depends on x"),
        (heat(conditions={"x = 0": "t = 0"}), '"x = 0"', "says nothing about any field"),
        (heat(conditions={"x = 0": ["u = 0", "u = 1"]}), '"x = 0"', "u is set twice"),
        (heat(conditions={"x = 0": 0}), '"x = 0"', "an equation in quotes"),
        (heat(conditions={"initial": "dn(u) = 0"}), "initial", "only in a condition on a face"),
        (heat(domain={"periodic": ["x"]}), "[conditions] boundary", "periodic"),
        (heat(domain={"periodic": "x"}, conditions={"x = 0": "u = 0"}), "x = 0", "is periodic"),
        (heat(domain={"x": [0, "pi"]}, conditions={"x = 3.141": "u = 1"}), "3.141", '"x = pi"'),
        (heat(conditions={"initial": None}), "[conditions]", "too few initial"),
        (heat(conditions={"initial": ["u = 0", "u_t = 0"]}), "[conditions]", "too many initial"),
        (heat(equations="u_tt = u_xx"), "too few initial", "Give u_t in 'initial'"),
        (heat(equations="u_tt = u_xx", conditions={"initial": ["u = 0", "u_x = 0"]}),
         "[conditions]", "say nothing of u_t"),
        (heat(equations="u_xx = 1"), "[conditions]", "no initial condition"),
        (heat(conditions={"boundary": None, "x = 0": "u = 0"}), "'x = 1'", "has no condition"),
        (steady("lap(u) = log(x - 0.5)"), "equation 1", "not a finite number at x = 0."),
        (heat(conditions={"x = 0": "u = 1/x"}), '"x = 0"', "not a finite number"),
        (heat(conditions={"x = 0 or x = 1": "u = 0"}), "x = 0 or", "give each face a key"),
        (steady(conditions={"y = 0, x < 0.5": "u = 0"}), "y = 0", "where(x < 0.5"),
        (steady(conditions={"initial": "u = 0"}), "[conditions] initial", "no time"),
        (steady("u_xx = u", {"x": [0, 1]}, {"x = 0.5": "u = 1"}), "[conditions]", "too few"),
        (steady(holes={"pin": DISC}, conditions={"pins": "u = 0"}), "pins", "Did you mean 'pin'?"),
        (steady(holes={"pin": DISC}, conditions={"x = 0.5, y = 0.5": "u = 0"}), "x = 0.5", "hole"),
        (steady(domain=ROUND, conditions={"x = 0": "u = 0"}), "x = 0", "no point"),
        (steady(domain=ROUND, conditions={}), "'inside'", "has no condition"),
        (steady(holes={"pin": {"centre": 0, "radius": 1}}), "[holes] pin", "mean 'center'?"),
        (steady(holes={"pin": DISC | {"center": [0, 0, 0]}}), "[holes] pin", "it has 3"),
        (steady(holes={"pin": DISC | {"radius": -1}}), "[holes] pin", "radius"),
        (steady(holes={"boundary": DISC}), "[holes] boundary", "something else"),
    ],
)  # fmt: skip
def test_in_a_table(keys, place, phrase):
    refused(keys, place, phrase)


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ('"u = 0"', "“u = 0”", "curly quotes"),
        ("[-1, 1]", "[-1, 2*pi]", "goes in quotes"),
        ("t = [0, 1]", "t = [0, 1]\nt = [0, 2]", "only once"),
        ("[domain]", "[domian]", "Did you mean 'domain'?"),
        ('fields = ["u"]', '[exact]\nfields = ["u"]', "above the first table"),
    ],
)
def test_in_a_file(tmp_path, old, new, phrase):
    path = tmp_path / "mine.toml"
    path.write_text(load_problem("burgers").text.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=r"mine\.toml") as caught:
        load_problem(path)
    assert phrase in str(caught.value)


def test_in_a_name_or_an_override():
    with pytest.raises(InputError, match="Did you mean 'burgers'"):
        load_problem("burger")
    with pytest.raises(InputError, match=r"burgers: cannot set 'mu'.*Did you mean 'nu'"):
        load_problem("burgers", mu=1)
    with pytest.raises(InputError, match='nu, in "0,02"'):
        load_problem("burgers", nu="0,02")


RADIAL = {"t": [0, 1], "r": [0, 1]}
FLOW = {
    "fields": ["u", "v", "p"],
    "equations": ["[u_t, v_t] + grad(p) = lap([u, v])", "div([u, v]) = 0"],
    "domain": {"t": [0, 1]} | SQUARE,
}
WALLS = {"boundary": "[u, v] = 0", "x = 0, y = 0": "p = 0"}


@pytest.mark.parametrize(
    "keys",
    [
        steady("u_t + u_x = 0", HEAT["domain"], {"initial": "u = x", "x = 0": "u = -t"}),
        steady("u_t = u_rr + 2*u_r/r", RADIAL, {"initial": "u = 1", "r = 1": "u = 1"}),
        steady("r*u_t = diff(r*u_r, r)", RADIAL, {"initial": "u = 1", "r = 1": "u = 1"}),
        steady("u_t + r^2*u_rr = 0", RADIAL, {"t = 1": "u = r", "r = 1": "u = 1"}),
        steady("u_xx = u", {"x": [0, 1]}, {"x = 0": ["u = 1", "u_x = 0"]}),
        steady("u_xx = u", {"x": [0, 1]}, {"x = 0.2": "u = 1", "x = 0.9999": "u = 0"}),
        steady("u_tt = u", {"t": [0, 1]}, {"initial": "u = 1", "t = 1": "u = 0"}),
        steady("u_t + u = sin(t)", {"t": [0, "2*pi"], "periodic": ["t"]}, {}),
        steady("u_yy = u_xx", SQUARE, {"y = 0": ["u = 0", "u_y = 1"], "x = 0": "u = 0",
                                       "x = 1": "u = 0"}),
        FLOW | {"conditions": WALLS | {"initial": "[u, v] = 0"}},
        FLOW | {"conditions": WALLS | {"initial": "[u, v, p] = 0"}},
    ],
)  # fmt: skip
def test_unusual_but_sound_problems_pass_without_concern(keys):
    assert concerns(Problem(**keys)) == []


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        (steady(conditions={"boundary": "dn(u) = 0"}), "u appears only in derivatives"),
        (steady("lap(lap(u)) = 1"), "seems to need 2 conditions"),
        (steady("where(x < 0.5, 1, 9)*lap(u) = 1"), "div(k*grad(u))"),
        (steady("u_x = u", {"x": [0, 1]}), "too many conditions along x"),
        (steady("u_t + u_x = 0", HEAT["domain"], {"initial": "u = x"}), "too few conditions"),
        (heat(conditions={"x = 0.5": "u = 1"}), "too many conditions along x"),
        (heat(equations="u_t = nu*diff(u*u_x, x)", conditions={"boundary": None}), "no condition"),
        (heat(parameters={"Nu": 1}), "nothing uses Nu"),
        (heat(conditions={"initial": "u = 1e-9"}), "not smooth at the start"),
        (heat(domain={"periodic": "x"}, conditions={"initial": "u = x", "boundary": None}),
         "jumps across the periodic ends"),
        (FLOW | {"conditions": WALLS | {"initial": "[u, p] = 0"}}, "say nothing of v"),
        (FLOW | {"conditions": WALLS | {"initial": "[u, v] = 0", "x = 1": "p = 0"}}, "'x = 1'"),
    ],
)  # fmt: skip
def test_doubtful_problems_load_with_a_concern(keys, phrase):
    assert phrase in " ".join(concerns(Problem(**keys)))
