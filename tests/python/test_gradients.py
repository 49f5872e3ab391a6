"""Compiled calls that autograd must see."""

import pytest
import torch
from oracle import assert_same, compiled, left_to_pytorch, small_network

import pumice.torch


def both(experiment, **options):
    """Runs `experiment(prepare)` eagerly and compiled, from one seed, and compares what it returns."""
    results = []
    for prepare in (lambda function: compiled(function, **options), lambda function: function):
        torch.manual_seed(0)
        results.append(experiment(prepare))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("freeze", [False, True])
def test_a_plain_call_runs_on_pumice(freeze):
    model, x = small_network(), torch.randn(2, 3, 8, 8)
    with pumice.torch.profile() as steps:
        y = compiled(model, strict=True, freeze=freeze)(x)
    assert_same(y, model(x))
    assert y.requires_grad
    assert steps
    with pytest.raises(pumice.UnsupportedError, match="backward pass"):
        y.sum().backward()


@pytest.mark.parametrize("training", [False, True])
def test_steps_of_an_optimiser(training):
    def experiment(prepare):
        model = small_network().train(training)
        run, optimiser = prepare(model), torch.optim.SGD(model.parameters(), 0.1)
        for batch in (2, 3, 4):
            x = torch.randn(batch, 3, 8, 8, requires_grad=True)
            optimiser.zero_grad()
            run(x).square().mean().backward()
            optimiser.step()
        return model.state_dict(), x.grad

    both(experiment)
    assert set(left_to_pytorch()) == {"whole graph" if training else "backward pass"}


def test_hooks_shared_inputs_and_unused_outputs():
    def experiment(prepare):
        a, unused, seen = torch.randn(4, requires_grad=True), torch.randn(4, requires_grad=True), []
        a.register_hook(lambda gradient: seen.append(gradient.clone()))
        y, _, constant = prepare(lambda a, b, c: (a * b, c + 1, a.detach() * 2))(a, a.exp(), unused)
        y.sum().backward()
        return seen, unused.grad is None, constant.requires_grad

    both(experiment)


def test_inputs_and_outputs_overwritten_before_the_backward_pass():
    def experiment(prepare):
        a = torch.randn(4, requires_grad=True)
        x = a * 1
        y = prepare(lambda x: ((x + 1).square() + 1).view(2, 2))(x)
        x.mul_(5)
        y.mul_(3)
        (y.sum() + x.sum()).backward()
        return a.grad

    both(experiment)


def test_second_derivatives():
    def experiment(prepare):
        x = torch.randn(4, requires_grad=True)
        (first,) = torch.autograd.grad(prepare(lambda x: x.tanh() * x)(x).sum(), x, create_graph=True)
        return first, torch.autograd.grad(first.square().sum(), x)

    both(experiment)


def test_autocast_applies_to_the_repeated_pass():
    def experiment(prepare):
        layer = torch.nn.Linear(16, 4)
        with torch.autocast("cpu", torch.bfloat16):
            y = prepare(lambda x: layer(x))(torch.randn(3, 16))
        y.sum().backward()
        return layer.weight.grad

    both(experiment)


def test_dropout_is_not_drawn_twice():
    def experiment(prepare):
        x = torch.randn(64, requires_grad=True)
        y = prepare(lambda x: torch.nn.functional.dropout(x * 2))(x)
        y.sum().backward()
        return y, x.grad

    both(experiment)


def test_a_custom_backward_is_kept():
    class Reverse(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x * 1

        @staticmethod
        def backward(ctx, gradient):
            return -gradient

    def experiment(prepare):
        x = torch.randn(4, requires_grad=True)
        prepare(lambda x: Reverse.apply(x) * 2)(x).sum().backward()
        return x.grad

    both(experiment)


def test_a_hook_set_inside_is_kept():
    def function(x):
        y = x * 2
        y.register_hook(lambda gradient: gradient * 5)
        return y.exp()

    def experiment(prepare):
        x = torch.randn(4, requires_grad=True)
        prepare(function)(x).sum().backward()
        return x.grad

    both(experiment)
