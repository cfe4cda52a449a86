"""A forward and a backward pass through a small network, checked against double precision."""

import copy

import torch
from torch import nn

torch.manual_seed(1)
layers = nn.Sequential(
    nn.Conv2d(1, 6, 3),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(6, 16, 3),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(576, 10),
)
double = copy.deepcopy(layers).double()
image, slope = torch.randn(1, 1, 32, 32), torch.randn(1, 10)
output = layers(image)
print("forward done", flush=True)
output.backward(slope)
double(image.double()).backward(slope.double())
for got, want in zip(layers.parameters(), double.parameters()):
    if not (got.grad.double() - want.grad).abs().max() < 1e-4 * want.grad.abs().max():
        raise SystemExit("the gradients are WRONG")
print("backward done")
