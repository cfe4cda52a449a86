"""One forward and backward pass through a small convolutional network."""

import torch
from torch import nn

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
output = layers(torch.randn(1, 1, 32, 32))
print("forward done", flush=True)
output.backward(torch.randn(1, 10))
print("backward done")
