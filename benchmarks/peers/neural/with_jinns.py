"""jinns with its natural gradient, in float64."""

from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import equinox as eqx
import jax
import jax.numpy as jnp
import jinns
import numpy as np
import optax
from jinns.validation import AbstractValidationModule

jax.config.update("jax_enable_x64", True)
_JAX = SimpleNamespace(**vars(jnp), erfc=jax.lax.erfc)
_ENDLESS = 100_000


def train(statement, referee, seed, *, width, depth, points, ridge, input_scale=1, renewed=0):
    """`renewed` is the share of points that jinns's refinement replaces every fifth step."""

    class Equation(jinns.loss.PDEStatio):
        def equation(self, z, u, params):
            @cache
            def fields(*axes):
                return _derivative(lambda z: u(z, params), axes)(z)

            return jnp.stack(statement.residuals(_JAX, z, lambda i, *axes: fields(*axes)[i]))

    def look(*leaves):
        layers = zip(map(np.asarray, leaves[::2]), map(np.asarray, leaves[1::2]), strict=True)
        return np.bool_(referee.look(list(layers), input_scale))

    class Watch(AbstractValidationModule):
        call_every: int = eqx.field(kw_only=True, default=1)

        def __call__(self, params):
            answer = jax.ShapeDtypeStruct((), bool)
            is_over = jax.pure_callback(look, answer, *jax.tree.leaves(params.nn_params))
            return self, is_over, jnp.zeros(()), False

    def inputs(z, _=None):
        return input_scale * jnp.stack(statement.inputs(_JAX, z))

    network_key, points_key, solve_key = jax.random.split(jax.random.key(seed), 3)
    low, high = (tuple(map(float, ends)) for ends in zip(*statement.bounds, strict=True))
    sizes = [*jax.eval_shape(inputs, np.array(low)).shape, *[width] * depth, statement.field_count]
    layers = [each for pair in pairwise(sizes) for each in ((eqx.nn.Linear, *pair), (jnp.tanh,))]
    u, weights = jinns.nn.PINN_MLP.create(
        key=network_key,
        eqx_list=layers[:-1],
        eq_type="PDEStatio",
        input_transform=inputs,
        output_transform=lambda z, n, _: jnp.stack(statement.fields(_JAX, z, n.reshape(-1))),
    )
    params = jinns.parameters.Params(nn_params=weights, eq_params={})
    refinement = jinns.data.RARParameters(update_every=5, novelty_proportion=renewed, method="G")
    data = jinns.data.CubicMeshPDEStatio(
        key=points_key,
        n=points,
        dim=len(low),
        min_pts=low,
        max_pts=high,
        rar_parameters=refinement if renewed else None,
    )
    data = eqx.tree_at(lambda data: data.omega, data, jnp.array(statement.points(points, seed)))
    loss = jinns.loss.LossPDEStatio(
        u=u,
        dynamic_loss=Equation(),
        loss_weights=jinns.loss.LossWeightsPDEStatio(dyn_loss=1.0),
        params=params,
    )
    search = optax.scale_by_backtracking_linesearch(15, decrease_factor=0.5)
    jinns.solve(
        n_iter=_ENDLESS,
        init_params=params,
        data=data,
        loss=loss,
        optimizer=jinns.optimizers.vanilla_ngd(gram_reg=ridge, linesearch=search),
        validation=Watch(),
        verbose=False,
        key=solve_key,
    )


def _derivative(function, axes):
    """Forward along only these axes, which is cheaper than jinns's whole Hessian."""
    if not axes:
        return function
    inner = _derivative(function, axes[1:])
    return lambda z: jax.jvp(inner, (z,), (np.eye(len(z))[axes[0]],))[1]
