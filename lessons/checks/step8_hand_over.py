"""Checks for step 8 of the workshop. `engine` holds the names of this step and of those before it."""

from minigrad.course.checks import Named, check


@check("A is the first of the two arrays that the basis returns. Divide both sides by n, and add 1e-6·I.")
def fit(engine, case):
    order = case.note("the order of the Fourier basis", case.count(1, 8))
    return Named({"fit_to_relu": engine.fit_to_relu(lambda x: engine.fourier_basis(x, order))})


@check("Take `np.quantile` of |inputs| over the axes 0, 2 and 3. Large inputs need a small s.")
def scales(engine, case):
    return Named(
        {"channel_scales": case.call(engine.channel_scales, 4 * case.array(5, case.count(2, 3), 2, 2))}
    )


@check("Multiply by the scales before `learned`, and by their inverse after it. Both must be Tensors.")
def layer(engine, case):
    scales = case.note("scales", case.rng.integers(1, 20, 2) / 10)
    return case.differentiate(
        engine, "Learned", engine.Learned(engine.kaf_basis, scales), x=case.array(1, 2, 1, 2)
    )


@check("Pass the images through the old layers, ReLUs included. Each ReLU's inputs give its scales.")
def hand_over(engine, case):
    case.note("model", "Sequential(Conv2d(1, 2, 2), relu, Conv2d(2, 2, 2), relu)")
    first, second = engine.Conv2d(1, 2, 2, case.rng), engine.Conv2d(2, 2, 2, case.rng)
    model, images = engine.Sequential(first, engine.relu, second, engine.relu), 4 * case.array(3, 1, 4, 4)
    new = engine.hand_over(model, case.note("images", images), engine.fourier_basis)
    return Named(
        {
            "the number of the new model's parameters": len(new.parameters),
            "the scales of the two new layers": [layer.scales.ravel() for layer in new.layers[1::2]],
            "the new model's output": new(engine.Tensor(images)).data,
        }
    )
