"""Trains a small network in TensorFlow from a fixed seed, and prints its first and last losses."""

import numpy as np
import tensorflow as tf

tf.keras.utils.set_random_seed(1)
x = np.random.default_rng(1).normal(size=(256, 8, 8, 1)).astype("float32")
y = (x[:, :4].sum((1, 2, 3)) > x[:, 4:].sum((1, 2, 3))).astype("int32")
layers = tf.keras.layers
model = tf.keras.Sequential(
    [
        layers.Conv2D(4, 3, activation="relu"),
        layers.Flatten(),
        layers.Dense(16, activation="tanh"),
        layers.Dense(2, activation="softmax"),
    ]
)
model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
losses = model.fit(x, y, batch_size=32, epochs=5, shuffle=False, verbose=0).history["loss"]
print(losses[0], losses[-1])
