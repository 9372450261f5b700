"""Adam for a network that loses units during training."""

import math
from collections.abc import Callable

import torch

from ...compute.kernels import apply_linear

# The margin for rounding error, as a proportion of a unit's largest absolute pre-activation.
_ROUNDING_MARGIN = 1e-4


class PrunableAdam(torch.optim.Adam):
    """Adam over one parameter group, which can find dead ReLU units and drop their state."""

    def find_dead_units(self, weight: torch.Tensor, x: torch.Tensor, remaining_steps: int) -> torch.Tensor:
        """Return a mask of the units that stay inactive on every row of `x` for `remaining_steps`.

        `weight` has the shape (networks, units, width), `x` (rows, width) and the mask (networks, units).

        A unit that is inactive on every row gets no gradient, but momentum still moves its weights. Apart
        from Adam's epsilon, they move along a straight line whose length is known in advance. The unit is
        dead if it is inactive at both ends of that line, with a margin for the deviation due to epsilon.
        """
        state, group = self.state[weight], self.param_groups[0]
        (beta1, beta2), eps, step = group["betas"], group["eps"], int(state["step"])
        future_steps = range(1, remaining_steps + 1)
        # s steps from now, a weight moves by lr * decays[s] * m / (scales[s] * √v + eps).
        decays = [beta1**s / (1 - beta1 ** (step + s)) for s in future_steps]
        scales = [math.sqrt(beta2**s / (1 - beta2 ** (step + s))) for s in future_steps]
        step_lengths = (decay * scales[0] / scale for decay, scale in zip(decays, scales, strict=True))
        distance = group["lr"] * sum(step_lengths)

        preactivations = apply_linear(weight.flatten(0, 1), x)  # (all units, rows)
        inactive_mask = preactivations.amax(dim=1) < 0
        preactivations = preactivations[inactive_mask]
        root = state["exp_avg_sq"].flatten(0, 1)[inactive_mask].sqrt_()
        direction = state["exp_avg"].flatten(0, 1)[inactive_mask].div_((root * scales[0]).add_(eps))
        increase = apply_linear(direction, x).neg_().clamp_(min=0)
        deviation = apply_linear(direction.abs_().mul_(eps).div_(root.mul_(scales[-1]).add_(eps)), x.abs())
        upper_bounds = (preactivations + distance * (increase + deviation)).amax(dim=1)
        margins = _ROUNDING_MARGIN * preactivations.abs().amax(dim=1)
        inactive_mask[inactive_mask.clone()] = upper_bounds < -margins
        return inactive_mask.view(weight.shape[:2])

    def prune(
        self, parameter: torch.nn.Parameter, select: Callable[[torch.Tensor], torch.Tensor]
    ) -> torch.nn.Parameter:
        """Return the parameter `select(parameter)`, which replaces `parameter` and keeps its moments."""
        pruned = torch.nn.Parameter(select(parameter))
        state = self.state.pop(parameter)
        self.state[pruned] = state | {moment: select(state[moment]) for moment in ("exp_avg", "exp_avg_sq")}
        group = self.param_groups[0]
        group["params"] = [pruned if other is parameter else other for other in group["params"]]
        return pruned
