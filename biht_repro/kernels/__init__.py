"""The jitted code. Kernels trust their input, allocate nothing and release the GIL.

`loop` is Algorithm 1. It reaches X only through `operations`, which `dense`, `sparse` and `lazy`
implement.
"""
