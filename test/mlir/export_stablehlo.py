"""Writes stablehlo.mlir to stdout. It needs JAX."""

import jax
import jax.numpy as jnp


def model(x, w, indices):
    y = jax.lax.conv(x, w, (1, 1), "SAME").reshape(2, -1)
    y = jax.lax.fori_loop(0, 3, lambda _, v: v @ v.T @ v, y)
    y = jax.lax.cond(y[0, 0] > 0, jnp.tanh, jnp.sort, y)
    return {"picked": y[indices] * jnp.array([[1.5], [-jnp.inf]]), "best": y.argmax(1)}


lowered = jax.jit(model).lower(jnp.ones((2, 3, 4, 4)), jnp.ones((1, 3, 3, 3)), jnp.array([1, 0]))
print(lowered.compiler_ir().operation.get_asm(print_generic_op_form=True))
