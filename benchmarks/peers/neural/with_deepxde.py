"""DeepXDE on PyTorch, in float64: Adam, then L-BFGS."""

import deepxde as dde
import torch

_STEPS_BETWEEN_LOOKS = 50
_ENDLESS = 10**9


def train(statement, referee, seed, *, width, depth, points, adam_steps, input_scale=1):
    dde.config.set_default_float("float64")
    dde.config.set_random_seed(seed)

    def equation(z, u):
        def d(field, *axes):
            if not axes:
                return u[:, field : field + 1]
            if len(axes) == 1:
                return dde.grad.jacobian(u, z, field, *axes)
            return dde.grad.hessian(u, z, field, *axes)

        return statement.residuals(torch, z.split(1, 1), d)

    def inputs(z):
        return input_scale * torch.stack(statement.inputs(torch, z.unbind(1)), 1)

    def look():
        layers = [[part.detach().numpy() for part in each.parameters()] for each in net.linears]
        model.stop_training = referee.look(layers, input_scale)

    class Watch(dde.callbacks.Callback):
        def on_epoch_end(self):
            if model.opt_name != "adam" or model.train_state.step % _STEPS_BETWEEN_LOOKS == 0:
                look()

    box = dde.geometry.Hypercube(*zip(*statement.bounds, strict=True))
    # DeepXDE tests after every call of L-BFGS, and one test point makes that free.
    data = dde.data.PDE(box, equation, [], anchors=statement.points(points, seed), num_test=1)
    sizes = [inputs(torch.ones(1, box.dim)).shape[1], *[width] * depth, statement.field_count]
    net = dde.nn.FNN(sizes, "tanh", "Glorot normal")
    net.apply_feature_transform(inputs)
    net.apply_output_transform(
        lambda z, n: torch.stack(statement.fields(torch, z.unbind(1), n.unbind(1)), 1)
    )
    model = dde.Model(data, net)
    model.compile("adam", lr=3e-3, verbose=0)
    model.train(iterations=adam_steps, callbacks=[Watch()], verbose=0)
    dde.optimizers.set_LBFGS_options(gtol=0, maxiter=_ENDLESS)
    dde.optimizers.LBFGS_options.update(iter_per_step=_STEPS_BETWEEN_LOOKS, fun_per_step=_ENDLESS)
    # PyTorch's L-BFGS learns no curvature once y·s < 1e-10, so the loss is scaled up. Where it
    # stalls all the same, it starts again.
    while not referee.is_over:
        weights = [1e6] * len(model.train_state.loss_train)
        model.compile("L-BFGS", loss_weights=weights, verbose=0)
        model.train(callbacks=[Watch()], verbose=0)
        look()
