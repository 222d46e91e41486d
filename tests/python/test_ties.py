"""References near a jump, a tie or the edge of a domain, where noise and rounding differ most."""

import pytest

import ulplab


def test_no_place_between_two_that_tie_passes(torch, F):
    x = torch.zeros(64, 16)
    x[:, 2], x[:, 12] = 1, 1 + 2**-23

    def place(x):
        return (x / 3).exp().argmax(1)

    assert ulplab.judge(torch.full((64,), 12), place, x).ok
    between = ulplab.judge(torch.full((64,), 7), place, x)
    assert (between.status, "nearly tie" in str(between)) == (4, True)
    x[:, 12] = 2
    assert ulplab.judge(torch.full((64,), 2), place, x).status == 1


@pytest.mark.parametrize(
    ("mode", "size"),
    [("bilinear", (29, 40)), ("bicubic", (7, 5)), ("nearest", (46, 22)), ("nearest-exact", (46, 22))],
)
def test_an_interpolation_whose_coordinates_tie_passes(torch, F, mode, size):
    def resized(x):
        return F.interpolate(x, size, mode=mode)

    for _ in range(6):
        report = ulplab.check(
            resized, resized, torch.randn(1, 2, *((14, 26) if "nearest" in mode else (13, 17))), backward=True
        )
        assert report.ok, str(report)
        assert all(row["max_abs"] < 1e-4 for row in report.rows)


@pytest.mark.parametrize(("length", "size"), [(14, 46), (26, 22), (2, 82)])
def test_a_nearest_neighbour_at_a_tie_is_that_of_the_inputs_dtype(torch, F, length, size, grades):
    def resized(x):
        return F.interpolate(x, size)

    for dtype in (torch.float32, torch.float64):
        x = torch.arange(length, dtype=dtype).view(1, 1, -1)
        assert grades(ulplab.judge(resized(x), resized, x)) == {"got": "rounded"}
    assert ulplab.judge(resized(x).roll(1), resized, x).status == 1


def test_a_remainder_agrees_with_the_index_of_the_same_number(torch, F):
    def resampled(x):
        places = torch.arange(200.0) * 0.7
        return torch.lerp(x[places.long()], x[places.long() + 1], places % 1)

    report = ulplab.check(resampled, resampled, torch.randn(200))
    assert (report.ok, report.rows[0]["max_abs"] < 1e-4) == (True, True)


def test_near_a_jump_only_its_two_sides_pass(torch, F):
    x = torch.tensor([0.1, 0.2, 0.7, 99]).repeat(16, 1)
    x[1:, 3] += 0.5

    def status(first):
        return ulplab.judge(torch.tensor([first] + [100.0] * 15), "floor(sum(x, -1))", x).status

    assert [status(first) for first in (97.0, 99.0, 100.0, 102.0)] == [1, 0, 0, 1]


@pytest.mark.parametrize("reference", ["h = x @ y; h > 0 ? h : 0", "h = x @ y; h < 0 ? h : h / 1000"])
def test_at_a_kink_the_noise_of_both_sides_conforms(torch, F, reference):
    x, w = torch.randn(2000, 64), torch.randn(64, 1)
    x[:, -1] = (-(x[:, :-1].double() @ w[:-1].double()) / w[-1]).flatten()  # The sums all but vanish.
    h = x @ w
    got = torch.where(h > 0, h, 0) if ">" in reference else torch.where(h < 0, h, h / 1000)
    x, got = (
        torch.cat([x, torch.ones(1, 64) * w.T]),
        torch.cat([got, (w.T @ w) / (1 if ">" in reference else 1000)]),
    )
    report = ulplab.judge(got, reference, (x, w))
    assert (report.status != 1, report.rows[0]["details"]["beyond"]) == (True, 0), str(report)
    assert ulplab.judge(got + 1e-3, reference, (x, w)).status == 1


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("corners", [True, False])
def test_a_grid_that_lies_on_the_pixels_passes(torch, F, mode, corners):
    def sampled(x, grid):
        return F.grid_sample(x, grid, mode, align_corners=corners)

    x = torch.randn(1, 8, 11, 13)
    grid = F.affine_grid(torch.eye(2, 3)[None], x.shape, corners)
    ulplab.assert_accurate(sampled(x, grid), sampled, (x, grid))
    wrong = sampled(x, grid)
    wrong[0, 3, 2, 10] += 1e-3
    assert ulplab.judge(wrong, sampled, (x, grid)).status == 1


def test_an_element_that_nothing_limits_cannot_fail(torch, F):
    x = torch.randn(3000, 24)

    def angle(x):  # Most replays leave the domain.
        return (1 - (1 - (x * x).sum(-1) / x.square().sum(-1)).sqrt().sqrt()).log()

    got = angle(x) - 0.02
    assert ulplab.judge(got, angle, x).status == 4


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_a_row_that_a_finite_mask_hides_cannot_tell(torch, F, dtype):
    dtype, hidden = getattr(torch, dtype), torch.ones(40, 40).triu(1).bool()
    hidden[:, :5] = True

    def attention(q, k, v):
        return (q @ k.mT / 4 + hidden.to(dtype) * torch.finfo(dtype).min).softmax(-1) @ v

    for _ in range(4):
        report = ulplab.check(attention, attention, tuple(torch.randn(3, 2, 40, 16).to(dtype)), backward=True)
        assert report.status == 4, str(report)


def test_a_finite_mask_leaves_the_truth_in_f64(torch, F):
    x = torch.randn(4, 64, dtype=torch.float64)
    flat = torch.full_like(x, 1 / 64)
    (row,) = ulplab.judge(flat, lambda x: (x / 3 + torch.finfo(x.dtype).min).softmax(-1), x).rows
    assert row["max_abs"] == pytest.approx((flat - (x / 3).softmax(-1)).abs().max().item())
    assert row["details"]["grade"] != "rounded"


def test_a_tie_of_two_equal_branches_keeps_its_gradient(torch, F):
    def clipped(change, advantage):
        ratio = change.exp()
        return torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)

    def wrong(change, advantage):
        return clipped(torch.where(change.abs() < 0.1, change.detach(), change), advantage)

    inputs = torch.randn(8, 32) * 0.3, torch.randn(8, 32)
    assert [ulplab.check(kernel, clipped, inputs, backward=True).status for kernel in (clipped, wrong)] == [
        0,
        1,
    ]


def test_any_order_among_tied_inputs_is_no_failure(torch, F):
    def top(x):
        return tuple(x.topk(2))

    x = torch.tensor([[3.0, 1, 3, 3, 2], [5, 4, 3, 2, 1]])
    values = x.topk(2).values
    for first in ([0, 2], [3, 0], [2, 3]):
        assert ulplab.judge((values, torch.tensor([first, [0, 1]])), top, x).status in (0, 4)
    assert ulplab.judge((values + 1, None), top, x).status == 1
    assert ulplab.judge((values[1:], torch.tensor([[1, 0]])), top, x[1:]).status == 1
    assert ulplab.judge(torch.tensor([1, 4, 2, 0, 3]), lambda x: x.argsort(stable=True), x[0]).status == 1


def test_an_interpolation_at_its_edge_passes_in_f64(torch, F):
    def resized(x):
        return F.interpolate(x, (13, 77), mode="bilinear")

    x = torch.randn(1, 16, 9, 50).double()
    ulplab.assert_accurate(resized(x), resized, x)


def test_a_fault_that_adds_nothing_to_rounding_is_no_cause(torch, F):
    def loss(x):
        return (1 - x.sigmoid()).log().clamp(min=-100)

    x = torch.linspace(-3, 3, 512)
    x[7] = 20.4
    got = loss(x)
    got[100] += 1e-4
    assert all(match["honest"] for match in ulplab.judge(got, loss, x).rows[0]["details"]["matches"])
    assert ulplab.judge(loss(x), loss, x).status != 1


def test_a_number_that_is_put_under_a_computed_mask_has_a_proven_truth(torch, F):
    def cleared(x):
        y = x.sin()
        y[y < -0.5] = 0
        y[y.sum((1, 2)) > 3] = 1
        y[:, y.sum((0, 2)) > 14] = x[0, 0, 0]
        return y

    x = torch.randn(5, 6, 7)
    (row,) = ulplab.judge(cleared(x), cleared, x).rows
    assert (row["verdict"], row["details"]["truth"]) == ("pass", "proven")
    assert row["max_abs"] == pytest.approx((cleared(x) - cleared(x.double())).abs().max().item())
    assert ulplab.judge(x.sin(), cleared, x).status == 1


def test_a_count_has_no_ties(torch, F):
    assert ulplab.judge(torch.tensor(7.0), "floor(sum(x))", torch.tensor([0.5, 1.5, 2, 4])).status == 1
    a, b = torch.randint(-3, 4, (32, 16)).float(), torch.randint(-3, 4, (16, 32)).float()
    assert ulplab.judge(a @ b + 1, "floor(x @ y)", (a, b)).status == 1
    assert ulplab.judge(torch.zeros(32, 32), "x @ y == 0", (a, b)).status == 1
    assert ulplab.judge(torch.tensor([9]), lambda m: m.sum(-1).long(), torch.ones(1, 8)).status == 1
