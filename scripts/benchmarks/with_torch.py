"""A small product in PyTorch. As a script, it is one bare start: import, set up and run once."""

import torch

from microbench import Fixture


class Product(Fixture):
    def setup(self) -> None:
        self.matrix = torch.ones(256, 256, device="cuda" if torch.cuda.is_available() else "cpu")

    def run(self) -> None:
        (self.matrix @ self.matrix)[0, 0].item()


if __name__ == "__main__":
    (product := Product()).setup()
    product.run()
