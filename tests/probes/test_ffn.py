from functools import partial

import numpy as np
import pytest
import torch

from objectlore.probes.ffn.module import StackedFFN, draw_initial_weights
from objectlore.probes.ffn.training import compute_ffn_votes, train
from objectlore.probes.splits import Splits

SETTINGS = {"hidden": 16, "lr": 0.01, "epochs": 30, "repeats": 3, "seed": 0, "device": "cpu"}


def draw_data(rows=15, width=20, offset=0.0):
    """With an offset, all rows point one way and most units die, as they do on GPT-2's vectors."""
    generator = np.random.default_rng(0)
    labels = np.arange(rows) % 3
    x = generator.normal(size=(rows, width)) + generator.normal(size=(3, width))[labels] * 0.5
    return x + offset * generator.normal(size=width), labels


def train_single_network(x, y, weights, held_out, epochs):
    first, second, bias = weights
    network = torch.nn.Sequential(
        torch.nn.Linear(x.shape[1], len(first)), torch.nn.ReLU(), torch.nn.Linear(len(first), len(second))
    ).to(x.dtype)
    network.load_state_dict(
        {"0.weight": first[:, :-1], "0.bias": first[:, -1], "2.weight": second, "2.bias": bias[:, 0]}
    )
    adam, rows = torch.optim.Adam(network.parameters(), 0.01), torch.arange(len(x)) != held_out
    for _ in range(epochs):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
        adam.step()
    return network


@pytest.mark.parametrize(
    ("dtype", "offset", "accelerate", "tolerance"),
    [
        (torch.float64, 0, False, 1e-8),
        (torch.float64, 8, True, 1e-8),
        (torch.float64, 2, True, 1e-8),
        (torch.float32, 0, True, 1e-3),
    ],
)
@pytest.mark.parametrize("fused", [True, False])
def test_stacked_network_matches_a_single_network(
    monkeypatch, request, fused, dtype, offset, accelerate, tolerance
):
    monkeypatch.setattr("objectlore.probes.ffn.module.should_fuse", lambda _: fused)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2 if fused and offset == 8 else 1)  # so that the fused update is divided
    x, y = draw_data(offset=offset)
    x, y = torch.tensor(x, dtype=dtype), torch.tensor(y)
    weights = [w.to(dtype) for w in draw_initial_weights([(0, i) for i in range(8)], 20, 40, 3)]
    stack = StackedFFN(
        x, y, ~torch.eye(8, len(x), dtype=bool), [w.clone() for w in weights], 0.01, 100, accelerate
    )
    train(stack, torch.device("cpu"))
    assert (stack.hidden_weight.shape[1] < 40) == bool(offset)
    for i in range(8):
        alone = train_single_network(x, y, [w[i] for w in weights], i, 100)
        torch.testing.assert_close(stack()[i].T, alone(x), atol=tolerance, rtol=0)
        if not accelerate:
            torch.testing.assert_close(
                stack.hidden_weight[i, :, :-1], alone[0].weight, atol=tolerance, rtol=0
            )


def test_held_out_label_cannot_change_its_own_network():
    x, y = (torch.tensor(values) for values in draw_data())
    outputs = []
    for label in range(3):
        y[0] = label
        weights = draw_initial_weights([(0, 0), (0, 1)], 20, 16, 3)
        stack = StackedFFN(x.float(), y, ~torch.eye(2, len(x), dtype=bool), weights, 0.01, 100)
        train(stack, torch.device("cpu"))
        outputs.append(stack().detach())
    assert all(torch.equal(output[0], outputs[0][0]) for output in outputs)
    assert not torch.allclose(outputs[0][1], outputs[1][1], atol=0.1)


def test_seed_fixes_the_votes_whatever_the_block(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)  # so that blocks train side by side
    x, y = draw_data()
    votes = [
        compute_ffn_votes(x, y, 3, Splits.from_folds(np.arange(15)), **SETTINGS, block=block)[0]
        for block in (None, None, 7)
    ]
    np.testing.assert_array_equal(votes[0], votes[1])
    np.testing.assert_array_equal(votes[0], votes[2])
    np.testing.assert_allclose(votes[0].sum(axis=1), 1)
    assert not np.array_equal(
        votes[0], compute_ffn_votes(x, y, 3, Splits.from_folds(np.arange(15)), **SETTINGS | {"seed": 1})[0]
    )


def test_initial_weights_match_pytorch_and_depend_only_on_their_seed():
    many, one = (
        draw_initial_weights([(0, i) for i in range(5)], 400, 100, 50),
        draw_initial_weights([(0, 3)], 400, 100, 50),
    )
    assert all(torch.equal(a[3], b[0]) for a, b in zip(many, one, strict=True))
    for actual, reference in zip(many, (torch.nn.Linear(400, 100), torch.nn.Linear(100, 50)), strict=False):
        assert actual.std().item() == pytest.approx(reference.weight.std().item(), rel=0.03)
        assert actual.abs().max().item() == pytest.approx(reference.weight.abs().max().item(), rel=0.01)


def test_loss_curve_starts_near_chance_and_falls():
    x, y = draw_data()
    _, losses = compute_ffn_votes(x, y, 3, Splits.from_folds(np.arange(15) % 5), **SETTINGS)
    assert len(losses) == 30
    assert losses[0] == pytest.approx(np.log(3), abs=0.1)
    assert losses[-1] < 0.1
