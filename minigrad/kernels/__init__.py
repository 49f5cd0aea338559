"""The fast forms of the ops, on bare arrays. Read their plain twins in `ops/` first.

Nothing here is public. Three ideas run through all of it:

- Images lie in memory as (H, W, N, C) under an (N, C, H, W) view. A window position is then a run
  of N·C neighbours, and a convolution's GEMM writes its result where the next layer reads it.
- Work goes in blocks that stay in cache, shared among threads by `parallel`.
- A kernel returns its value and a function `backward(grad, wanted)`, which makes the wanted
  gradients in one pass. Scratch arrays belong to one call, so graphs never share any.
"""
