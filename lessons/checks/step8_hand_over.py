"""Checks for step 8 of the workshop. trials.py says how they work."""

from trials import differentiate, parts_of, unchanged

from minigrad.course.checks import Fault, Named

MISTAKES = {
    "Add the small term 1e-6·I.": (" + 1e-6 * np.eye(a.shape[1])", ""),
    "Divide both sides by n before you add the small term.": (" / len(a)", ""),
    "The small term goes on the diagonal only: use `np.eye`.": ("1e-6 * np.eye(a.shape[1])", "1e-6"),
    "Negative inputs count too: take |inputs|.": ("np.quantile(abs(inputs)", "np.quantile((inputs)"),
    "s is a factor on the inputs, so large inputs need a small s.": (
        "EDGE / np.quantile(abs(inputs), 0.999, axis=(0, 2, 3))",
        "np.quantile(abs(inputs), 0.999, axis=(0, 2, 3)) / EDGE",
    ),
    "One outlier must not decide: take the 0.999 quantile.": ("0.999, axis", "1, axis"),
    "A reshape cannot bring the channels to the front. Name the other axes: (0, 2, 3).": (
        "abs(inputs), 0.999, axis=(0, 2, 3)",
        "abs(inputs).reshape(inputs.shape[1], -1), 0.999, axis=1",
    ),
    "Divide by the scales after `learned`.": ("self.basis) * Tensor(1 / self.scales)", "self.basis)"),
    "Multiply by the scales before `learned`.": ("x * Tensor(self.scales)", "x"),
    "Each ReLU needs its own inputs. Pass the images on through every layer.": ("x = layer(x)", "pass"),
    "Pass the images through the old layers, ReLUs included.": ("x = layer(x)", "x = layers[-1](x)"),
    "A ReLU's inputs give the scales, and not its outputs.": ("scales(x.data)", "scales(layer(x).data)"),
    "Use the basis that `hand_over` is given.": ("Learned(basis, channel", "Learned(fourier_basis, channel"),
}
part = parts_of("step8_hand_over", MISTAKES)


@part
def fit_to_relu(engine, case):
    order = case.note("the order of the Fourier basis", case.count(1, 8))
    return Named({"fit_to_relu": engine.fit_to_relu(lambda x: engine.fourier_basis(x, order))})


@part
def channel_scales(engine, case):
    inputs = 4 * case.array(3, case.count(2, 3), 2, 2)
    with unchanged("channel_scales", inputs=inputs):
        return Named({"channel_scales": case.call(engine.channel_scales, inputs)})


@part
def learned_layer(engine, case):
    scales = case.note("scales", case.rng.integers(1, 20, 2) / 10)
    layer = engine.Learned(lambda x: engine.kaf_basis(x, 3), scales)
    case.note("basis", "kaf_basis of size 3")

    def op(x, weights):
        layer.weights = weights
        with unchanged("Learned", scales=layer.scales):
            return layer(x)

    return differentiate(engine, case, "Learned", op, x=case.array(1, 2, 1, 2), weights=case.array(2, 3))


@part
def hand_over(engine, case):
    case.note("model", "Sequential(Conv2d(1, 2, 2), relu, Conv2d(2, 2, 2), relu)")
    layers = [engine.Conv2d(1, 2, 2, case.rng), engine.relu, engine.Conv2d(2, 2, 2, case.rng), engine.relu]
    model, images = engine.Sequential(*layers), case.note("images", 4 * case.array(2, 1, 4, 4))
    basis = case.note("basis", ["fourier_basis", "kaf_basis"][case.count(0, 1)])
    with unchanged("hand_over", images=images):
        new = engine.hand_over(model, images, getattr(engine, basis))
    if list(model.layers) != layers:
        raise Fault("hand_over changes the old model, which others still need. Make a new Sequential")
    if [isinstance(layer, engine.Learned) for layer in getattr(new, "layers", [])] != [False, True] * 2:
        raise Fault("hand_over should return a Sequential of the layers Conv2d, Learned, Conv2d and Learned")
    return Named(
        {
            "the number of the new model's parameters": len(new.parameters),
            "the scales of the two new layers": [layer.scales.ravel() for layer in new.layers[1::2]],
            "the new model's output": new(engine.Tensor(images)).data,
        }
    )
