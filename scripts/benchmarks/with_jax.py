"""A small product in JAX. As a script, it is one bare start: import, set up and run once."""

import jax

from microbench import Fixture


class Product(Fixture):
    def setup(self) -> None:
        self.matrix, self.square = jax.numpy.ones((256, 256)), jax.jit(lambda x: x @ x)

    def run(self) -> None:
        self.square(self.matrix).block_until_ready()


if __name__ == "__main__":
    (product := Product()).setup()
    product.run()
