from functools import partial
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigrad as mg
from minigrad import functional as F
from minigrad.core.forms import FAST_FORMS, fast_or_plain
from minigrad.kernels import conv, im2col, spectral, taps, winograd
from minigrad.kernels.graph import on_arrays
from minigrad.ops.conv import plain_conv2d
from minigrad.ops.windows import Slide
from tests.helpers import assert_close, assert_matches_plain, value_and_gradients, weights_for


@st.composite
def slides(draw, most_stride=1):
    kernel, dilation = draw(st.integers(1, 5)), draw(st.integers(1, 2))
    padding = draw(st.integers(0, 6))
    size = max(1, dilation * (kernel - 1) + 1 - 2 * padding) + draw(st.integers(0, 9))
    return Slide(size, kernel, draw(st.integers(1, most_stride)), padding, dilation)


def check(kernel, rows, cols, dtype, groups=1):
    rng = np.random.default_rng(0)
    shapes = [(2, 3 * groups, rows.size, cols.size), (2 * groups, 3, rows.kernel, cols.kernel), (2 * groups,)]
    plain = partial(plain_conv2d, rows=rows, cols=cols, groups=groups)
    with mock.patch.dict(FAST_FORMS, {("conv2d", "cpu"): on_arrays("conv2d", kernel)}):
        arrays = [rng.normal(size=s).astype(dtype) for s in shapes]
        assert_matches_plain(partial(fast_or_plain, "conv2d", plain), arrays)


dtypes = st.sampled_from([np.float32, np.float64])


@settings(max_examples=60)
@given(slides(), slides(), dtypes)
def test_spectral_matches_the_plain_form(rows, cols, dtype):
    check(partial(spectral.conv2d, rows=rows, cols=cols), rows, cols, dtype)


@settings(max_examples=60)
@given(slides(), slides(), st.integers(0, 5), st.integers(1, 5), dtypes)
def test_tiles_match_the_plain_form(rows, cols, down, across, dtype):
    def tile(slide, side):
        return Slide(side + slide.span - 1, slide.kernel, dilation=slide.dilation) if side else slide

    check(
        partial(conv.tiled, rows=rows, cols=cols, tile=(tile(rows, down), tile(cols, across))),
        rows,
        cols,
        dtype,
    )


@settings(max_examples=60)
@given(slides(3), slides(3), st.integers(1, 3), dtypes)
def test_im2col_matches_the_plain_form(rows, cols, groups, dtype):
    check(partial(im2col.conv2d, rows=rows, cols=cols, groups=groups), rows, cols, dtype, groups)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(3, 13), st.integers(0, 2)), min_size=2, max_size=2),
    st.sampled_from([1, 5, 128]),
    dtypes,
)
def test_winograd_matches_the_plain_form_however_it_groups_its_tiles(sides, tiles, dtype):
    rows, cols = (Slide(size, 3, padding=padding) for size, padding in sides)
    with mock.patch.object(winograd, "_TILES", tiles):
        check(partial(winograd.conv2d, rows=rows, cols=cols), rows, cols, dtype)


@settings(max_examples=60)
@given(slides(3), slides(3), dtypes)
def test_a_sum_of_taps_matches_the_plain_form(rows, cols, dtype):
    check(partial(taps.conv2d, rows=rows, cols=cols), rows, cols, dtype)


@pytest.mark.parametrize(
    ("kernel", "channels", "side", "size", "stride"),
    [
        (im2col, 3, 64, 7, 2),
        (winograd, 64, 16, 3, 1),
        (taps, 64, 16, 1, 2),
        (taps, 128, 8, 3, 2),
        (taps, 512, 2, 3, 1),
    ],
)
def test_each_layer_of_a_resnet_gets_its_kernel_and_makes_any_one_gradient(
    kernel, channels, side, size, stride
):
    arrays = [
        mg.randn(*shape).data for shape in [(9, channels, side, side), (24, channels, size, size), (24,)]
    ]
    convolve = partial(F.conv2d, stride=stride, padding=size // 2)
    with mock.patch.object(kernel, "conv2d", wraps=kernel.conv2d) as chosen:
        y, *together = value_and_gradients(convolve, arrays)
    assert chosen.called
    for wanted in range(3):
        inputs = [mg.Tensor(array, i == wanted) for i, array in enumerate(arrays)]
        convolve(*inputs).backward(weights_for(y))
        assert_close(inputs[wanted].grad.numpy(), together[wanted])


def test_winograd_is_chosen_for_3x3_blocks_and_repeats_bit_for_bit():
    side = Slide(7, 3, padding=1)
    assert winograd.pays(300, 16, 24, side, side) and not winograd.pays(300, 3, 24, side, side)
    assert not winograd.pays(1, 16, 24, side, side) and not winograd.pays(300, 16, 24, side, Slide(7, 5))
    assert winograd.pays(16, 512, 512, side, side)  # the last stage of a ResNet
    arrays = [mg.randn(300, 16, 7, 7).numpy(), mg.randn(24, 16, 3, 3).numpy()]
    first, second = (value_and_gradients(partial(F.conv2d, padding=1), arrays) for _ in range(2))
    assert all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_the_choice_follows_the_work():
    def choice(batch, channels, filters, size, kernel):
        return conv.choose_tile(batch, channels, filters, *[Slide(size, kernel, padding=kernel // 2)] * 2)

    assert choice(125, 3, 96, 32, 5) is None
    assert choice(125, 96, 128, 15, 1) is None
    assert choice(1, 96, 128, 15, 5) is None
    assert choice(125, 96, 128, 15, 5)[0].size == 15
    assert choice(4, 32, 32, 320, 5)[0].size < 64


@pytest.mark.parametrize(
    ("x", "weight", "options"),
    [
        ((40, 32, 15, 11), (48, 32, 5, 5), {"padding": 2}),
        ((7, 24, 130, 110), (24, 24, 5, 5), {"padding": (2, 1)}),
        ((270, 17, 9, 14), (20, 17, 3, 3), {"padding": 1}),
        ((1, 16, 70, 131), (16, 16, 3, 3), {}),
        ((6, 130, 14, 13), (140, 130, 3, 3), {"padding": 2}),
        ((9, 96, 41, 30), (100, 96, 3, 3), {"padding": 1, "stride": 2}),
        ((5, 200, 2, 3), (260, 200, 3, 3), {"padding": 1}),
        ((1, 3, 20, 30), (16, 3, 5, 5), {"stride": 2}),
        ((2, 97, 5, 5), (128, 97, 5, 5), {"padding": 1}),
        ((1, 97, 9, 7), (128, 97, 5, 5), {"padding": 2}),
        ((70, 3, 32, 40), (96, 3, 5, 5), {"padding": 2}),
        ((30, 32, 33, 20), (16, 8, 3, 2), {"padding": 1, "stride": (2, 1), "groups": 4, "dilation": (1, 2)}),
    ],
)
def test_sizes_that_take_many_blocks_agree_with_pytorch(x, weight, options, rng, torch):
    arrays = [rng.standard_normal(shape, np.float32) for shape in (x, weight, weight[:1])]
    leaves = [torch.tensor(a, requires_grad=True) for a in arrays]
    y = torch.nn.functional.conv2d(*leaves, **options)
    y.backward(torch.tensor(weights_for(y.detach().numpy())))
    ours = value_and_gradients(partial(F.conv2d, **options), arrays)
    for got, wanted in zip(ours, [y.detach(), *(t.grad for t in leaves)], strict=True):
        assert_close(got, wanted.numpy())


def test_the_output_lies_channels_last_and_activations_keep_it_so():
    y = F.conv2d(mg.randn(4, 2, 9, 9), mg.randn(6, 2, 3, 3))
    for z in (y, F.relu(y), F.tanh(y), F.dropout(y), F.max_pool2d(y, 2), F.fourier(y, mg.randn(6, 5))):
        assert z.data.transpose(2, 3, 0, 1).flags.c_contiguous


def test_a_nan_stays_in_its_own_image(rng):
    x = rng.standard_normal((40, 32, 15, 15), np.float32)
    x[3, 0, 0, 0] = np.nan
    y = F.conv2d(x, mg.randn(48, 32, 5, 5), padding=2).numpy()
    assert np.isnan(y).any((1, 2, 3)).nonzero()[0].tolist() == [3]


def test_on_flat_images_plain_ops_gives_pytorchs_gradients(torch):
    x = mg.tensor(mg.data.load("sample").train.images[:64] / 255, requires_grad=True)
    arrays = [mg.randn(16, 1, 5, 5).numpy(), np.zeros(16), mg.randn(32, 16, 5, 5).numpy(), np.zeros(32)]

    def gradients(f, x, *weights):
        y = f.max_pool2d(f.relu(f.conv2d(x, *weights[:2], padding=2)), 2)
        f.max_pool2d(f.relu(f.conv2d(y, *weights[2:], padding=2)), 2).sum().backward()
        return [t.grad.numpy() for t in (weights[3], weights[2])]

    leaves = [torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in (x.numpy(), *arrays)]
    bias, weight = gradients(torch.nn.functional, *leaves)
    assert_close(gradients(F, x, *(mg.tensor(a, True, np.float64) for a in arrays))[1], weight)
    with mg.plain_ops():
        assert_close(gradients(F, x, *(mg.tensor(a, True, np.float64) for a in arrays))[0], bias)
