"""How compiled models behave: options, weights, shapes, mutation, autocast and threads."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from oracle import assert_like_eager, assert_same, compiled, left_to_pytorch, small_network

import pumice.torch
from pumice.torch._backend import SHAPES_KEPT


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


@pytest.fixture
def x():
    return torch.randn(2, 3, 8, 8)


def plans():
    return pumice.torch.report().plans


def test_what_is_missing_is_reported_and_splits_the_graph_once(x):
    assert_like_eager(lambda x: (x + 1).cumsum(0) * 2 + (x - 1).cumsum(1) * 3 + x.exp(), x)
    assert left_to_pytorch() == ["aten.cumsum.default"] * 2
    assert plans() == 2
    assert "2 x aten.cumsum.default: Pumice has no such operation" in str(pumice.torch.report())


def test_strict_names_what_is_missing(x):
    with pytest.raises(pumice.UnsupportedError, match=r"strict.*aten\.cumsum"):
        compiled(lambda x: x.cumsum(0) + 1, strict=True)(x)


@pytest.mark.parametrize(
    ("options", "message"), [({"frieze": True}, "no option 'frieze'"), ({"freeze": "no"}, "True or False")]
)
def test_bad_options_are_refused(x, options, message):
    with pytest.raises(RuntimeError, match=message):
        compiled(lambda x: x + 1, **options)(x)


def test_changed_weights_are_seen_by_default(x):
    model = small_network()
    run = compiled(model, strict=True)
    changes = [
        lambda: None,
        lambda: model[0].weight.mul_(2),
        lambda: model[0].weight.data.add_(1),
        lambda: model[1].running_var.data.mul_(3),
        lambda: setattr(model[6].weight, "data", torch.randn(5, 8)),
        lambda: setattr(model[6], "bias", torch.nn.Parameter(torch.randn(5))),
        lambda: model.load_state_dict(small_network().state_dict()),
    ]
    for change in changes:
        change()
        assert_same(run(x), model(x))
    assert plans() == 1


def test_a_weight_may_change_its_layout_and_type(x):
    model = small_network()
    run = compiled(model, strict=True)
    assert_same(run(x), model(x))
    model[6].weight.data = torch.randn(8, 5).t()
    assert_same(run(x), model(x))
    model[1].running_mean.data = torch.randn(16)[::2]
    assert_same(run(x), model(x))
    assert_same(run.half()(x.half()), model(x.half()), atol=2e-3, rtol=2e-3)


def test_a_conversion_there_and_back_still_rounds(x):
    assert_like_eager(lambda x: ((x.bfloat16().float() - x) * 1e3, (x * 1e6).half().float()), x, strict=True)


def test_frozen_weights_are_read_once_and_batch_norm_is_folded(x):
    model = small_network()
    run, expected = compiled(model, freeze=True, strict=True), model(x)
    assert_same(run(x), expected)
    model[0].weight.zero_()
    with pumice.torch.profile() as steps:
        assert_same(run(x), expected)
    assert not any("sqrt" in step.description for step, _ in steps)
    assert [step.op for step, _ in steps if step.op in ("conv", "matmul")] == ["conv", "matmul"]


def test_frozen_instances_keep_their_own_weights(x):
    models = [small_network() for _ in range(SHAPES_KEPT + 2)]
    runs = [compiled(model, freeze=True) for model in models]
    for model, run in [*zip(models, runs, strict=True)] * 2:
        assert_same(run(x), model(x))
    assert plans() == len(models)


def test_a_dropped_model_is_freed_and_never_mistaken_for_the_next(x):
    def live_plans():
        gc.collect()
        return sum(type(item) is pumice.Plan for item in gc.get_objects())

    before = live_plans()
    for _ in range(4):
        model = small_network()
        assert_same(compiled(model, freeze=True)(x), model(x))
    weight = weakref.ref(model[0].weight)
    del model
    assert live_plans() <= before + 1  # Dynamo may hold on to the one it traced
    assert weight() is None


def test_a_buffer_that_the_model_writes_is_not_frozen(x):
    class Counter(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("count", torch.zeros(1))

        def forward(self, x):
            y = x + self.count
            self.count += 1
            return y * self.count

    run = compiled(Counter(), freeze=True)
    for count in range(3):
        assert_same(run(x), (x + count) * (count + 1))


def test_what_one_graph_writes_no_other_freezes(x):
    model = small_network()
    run = compiled(model, freeze=True)
    for _ in range(2):
        assert_same(run.eval()(x), model(x))
        run.train()(x * 3)


def test_a_buffer_is_not_frozen_when_its_memory_is_written_through_another(x):
    class Window(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("whole", torch.zeros(16))
            self.register_buffer("part", self.whole[:8])

        def forward(self, x):
            self.whole += 1
            return x + self.part

    run = compiled(Window(), freeze=True)
    for count in (1, 2):
        assert_same(run(x), x + count)


def test_a_buffer_replaced_on_every_call_is_not_planned_for_every_time(x):
    class Recurrent(torch.nn.Linear):
        def forward(self, x):
            self.state = super().forward(x + self.state)
            return self.state

    model, state = Recurrent(8, 8), torch.zeros_like(x)
    model.register_buffer("state", state.clone())
    run = compiled(model, freeze=True)
    for _ in range(6):
        state = torch.nn.functional.linear(x + state, model.weight, model.bias)
        assert_same(run(x), state)
    assert plans() == 2


@pytest.mark.parametrize("dynamic", [None, True])
def test_changing_shapes_use_a_bounded_cache(dynamic):
    model = small_network()
    run = compiled(model, dynamic, freeze=True, strict=True)

    def new_plans(side):
        before, x = plans(), torch.randn(side - 3, 3, side, side + 1)
        assert_same(run(x), model(x))
        return plans() - before

    sides = range(5, 7 + SHAPES_KEPT)
    assert [new_plans(side) for side in sides] == [1] * len(sides)
    assert [new_plans(sides[-1]), new_plans(sides[2]), new_plans(sides[1])] == [0, 0, 1]


def test_changing_numbers_and_strides(x):
    def function(x, scale, count):
        return 1 / (x[:, :, :count] * scale), x.shape[0] * count

    run = compiled(function, strict=True)
    for args in [
        (x, 0.5, 2),
        (x, 1.5, 3),
        (x, 0.0, 3),
        (x, -0.0, 3),
        (x.mT, 2.5, 4),
        (x[..., ::2], 2.5, 4),
        (x[..., ::3], 2.5, 4),
    ]:
        assert_same(run(*args), function(*args))


@pytest.mark.parametrize("freeze", [False, True])
def test_numpy_arrays_are_inputs_like_any_other(x, freeze):
    def function(x, row, single):
        return x * torch.from_numpy(row) + torch.as_tensor(single)

    run = compiled(function, freeze=freeze, strict=True)
    for _ in range(3):
        args = x, torch.randn(8).numpy(), torch.randn(1).numpy()
        assert_same(run(*args), function(*args))
    assert plans() == 1


def writes_input(x):
    before = x * 2
    x[0].add_(1)
    return before + x


def writes_through_a_view(x):
    y = x + 1
    row = y[0]
    y.mul_(2)
    row.relu_()
    return y + 1, row * 3


def assigns_slices(x):
    y = torch.zeros(2, 3, 8, 8)
    y[:, 1] += x[:, 0].exp()
    return y * 2


def writes_a_literal(x):
    y = torch.tensor([1.0, 2.0])
    y[0] += x.sum()
    return y * 2


def writes_out(x):
    y = torch.empty_like(x)
    torch.add(x * 2, 1, out=y)
    return y * 3


def writes_overlapping_windows(x):
    return (x * 2).unfold(-1, 2, 1).relu_()


def reads_around_a_write(x):
    return (x * 2)[1].add_(1).as_strided((9,), (1,), 188) * 3


@pytest.mark.parametrize(
    "function",
    [
        writes_input,
        writes_through_a_view,
        assigns_slices,
        writes_a_literal,
        writes_out,
        reads_around_a_write,
        writes_overlapping_windows,
    ],
)
def test_mutation(function, x):
    assert_like_eager(function, x)
    assert plans() >= 1


def test_inputs_that_share_memory(x):
    def function(a, b):
        before = b * 2
        a.add_(1)
        return before + b

    expected = 3 * x + 1
    assert_same(compiled(function)(x, x[:]), expected)


def test_outputs_alias_as_in_eager(x):
    def function(x):
        y = x + 1
        return x[1], y, y[0].mT, y.clone(), torch.ones(2)

    run = compiled(function)
    row, y, view, clone, ones = run(x)
    assert (row.data_ptr(), view.data_ptr()) == (x[1].data_ptr(), y.data_ptr())
    assert clone.data_ptr() != y.data_ptr()
    y.zero_()
    ones.zero_()
    assert_same(run(x), function(x))


def test_training_mode_follows_the_seed_and_moves_statistics(x):
    results = []
    for prepare in (lambda model: model, compiled):
        torch.manual_seed(1)
        model = small_network().append(torch.nn.Dropout()).train()
        results.append((prepare(model)(x), model.state_dict(), torch.rand(1)))
    assert_same(*results)
    assert plans() >= 1


@pytest.mark.parametrize("freeze", [False, True])
def test_autocast(x, freeze):
    model = small_network()
    run = compiled(model, freeze=freeze, strict=True)
    with torch.autocast("cpu", torch.bfloat16):
        assert_same(run(x), model(x), atol=0.02, rtol=0.02)
    assert_same(run(x), model(x))


def test_autocast_switched_off_inside(x):
    def function(x):
        with torch.autocast("cpu", enabled=False):
            return torch.nn.functional.conv_transpose2d(x @ x, x[0, :, None]) + 1

    with torch.autocast("cpu", torch.bfloat16):
        assert_same(compiled(function)(x), function(x), atol=1e-4, rtol=1e-4)


def test_inference_mode(x):
    model = small_network()
    with torch.inference_mode():
        assert_same(compiled(model, strict=True)(x.clone()), model(x))
    assert_same(compiled(torch.inference_mode()(lambda x: model(x)), strict=True)(x), model(x))


def test_a_graph_that_cannot_be_traced_runs_in_pytorch(x):
    def function(x):
        return x[x > 0].sum() + 1

    assert_same(torch.compile(function, backend=pumice.torch.backend, fullgraph=True)(x), function(x))
    assert left_to_pytorch() == ["whole graph"]


def test_calls_from_several_threads():
    model = small_network()
    run = compiled(model, freeze=True, strict=True)
    inputs = [torch.randn(2 + i % 3, 3, 32, 32) for i in range(60)]
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(torch.no_grad()(run), inputs)), [model(x) for x in inputs])


def test_the_thread_count_changes_no_bit():
    a, b = torch.randn(300, 200), torch.randn(200, 300)
    run, before = compiled(lambda a, b: (a @ b).sum(0), strict=True), torch.get_num_threads()
    results = []
    for count in (1, 3, before):
        torch.set_num_threads(count)
        results.append(run(a, b))
    assert all(torch.equal(result, results[0]) for result in results)
