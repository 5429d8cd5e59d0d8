# SPDX-License-Identifier: GPL-3.0-or-later
"""Fits the small networks that the classifier runs, and writes them in its format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..samples import Array

#: The engine clips its standardised inputs at the same place.
MOST_DEVIATIONS = 6
BATCH = 256
LEARNING_RATE = 4e-3
#: At a `caution` of 1: the weights' decay, the noise on each standardised input, and the share of
#: inputs that are left out.
DECAY, JITTER, DROPOUT = 0.2, 0.2, 0.1


@dataclass
class Perceptron:
    means: Array
    scales: Array
    #: The weights and the biases of each layer in turn.
    parameters: list[Array]

    @classmethod
    def blank(cls, inputs: int, outputs: int) -> "Perceptron":
        zeros = np.zeros(inputs)
        return cls(zeros, zeros, [np.zeros((inputs, outputs)), np.zeros(outputs)])

    def standardised(self, features: Array) -> Array:
        deviations: Array = (features - self.means) * self.scales
        return deviations.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def activations(self, inputs: Array) -> list[Array]:
        """The input of each layer, and then the probabilities."""
        seen = [inputs]
        for weights, biases in zip(self.parameters[::2], self.parameters[1::2], strict=True):
            sums = seen[-1] @ weights + biases
            seen.append(np.maximum(sums, 0))
        odds = np.exp(sums - sums.max(axis=1, keepdims=True))
        return [*seen[:-1], odds / odds.sum(axis=1, keepdims=True)]

    def gradients(self, inputs: Array, answers: Array) -> list[Array]:
        """Of the mean cross-entropy."""
        *seen, error = self.activations(inputs)
        error[np.arange(len(answers)), answers] -= 1
        error /= len(answers)
        gradients: list[Array] = []
        for layer in reversed(range(len(seen))):
            gradients[:0] = seen[layer].T @ error, error.sum(axis=0)
            if layer:
                error = error @ self.parameters[2 * layer].T * (seen[layer] > 0)
        return gradients

    def lines(self) -> Iterator[str]:
        def numbers(row: Array, digits: int) -> str:
            return " ".join(f"{value:.{digits}g}" for value in row)

        yield f"inputs {len(self.means)}"
        yield numbers(self.means, 5)
        yield numbers(self.scales, 5)
        yield f"layers {len(self.parameters) // 2}"
        for weights, biases in zip(self.parameters[::2], self.parameters[1::2], strict=True):
            yield f"outputs {len(biases)}"
            yield from (numbers(row.astype(float).round(3), 6) for row in (*weights, biases))


def fit(
    features: Array,
    answers: Array,
    sizes: Sequence[int],
    epochs: int,
    random: np.random.Generator,
    caution: float = 1,
) -> Perceptron:
    """AdamW with a falling rate. `sizes` are those of the hidden layers and of the output."""
    net = Perceptron(features.mean(axis=0), 1 / (features.std(axis=0) + 1e-3), [])
    for inputs, outputs in pairwise([features.shape[1], *sizes]):
        weights = random.standard_normal((inputs, outputs), np.float32) / inputs**0.5
        net.parameters += [weights, np.zeros(outputs, np.float32)]
    rows, blurred = net.standardised(features), _blur(features.shape[1], random, caution)
    moments = [(np.zeros_like(each), np.zeros_like(each)) for each in net.parameters]
    steps = max(epochs * len(rows) // BATCH, 300)
    for step in range(steps):
        batch = random.integers(len(rows), size=BATCH)
        rate = LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
        gradients = net.gradients(blurred(rows[batch]), answers[batch])
        for values, gradient, (mean, square) in zip(
            net.parameters, gradients, moments, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 + 1e-16 - square)
            values -= rate * (mean / np.sqrt(square) + caution * DECAY * values)
            if step % 64 == 0:  # Products of vanishing numbers are slow.
                for decaying in values, mean:
                    decaying[np.abs(decaying) < 1e-12] = 0
    return net


def _blur(width: int, random: np.random.Generator, caution: float = 1) -> Callable[[Array], Array]:
    """Disturbs standardised rows, so that no answer hangs on one fine detail of the simulator."""
    jitter = caution * JITTER * random.standard_normal((64 * BATCH, width), np.float32)
    kept = (random.random(jitter.shape) > caution * DROPOUT) / np.float32(1 - caution * DROPOUT)

    def blurred(rows: Array) -> Array:
        one, other = random.integers(len(jitter), size=(2, len(rows)))
        return np.asarray(rows * kept[one] + jitter[other], np.float32)

    return blurred


def calibrate(
    net: Perceptron, features: Array, answers: Array, random: np.random.Generator
) -> None:
    """Scales the last layer to fit examples that it has not seen (Guo et al., 2017). They are
    disturbed as in training, since real signals are less like the simulator's than those."""
    inputs = _blur(features.shape[1], random)(net.standardised(features))
    logits = np.log(net.activations(inputs)[-1].astype(float) + 1e-30)

    def loss(scale: float) -> float:
        right = logits[np.arange(len(answers)), answers]
        return float(np.mean(np.log(np.exp(scale * logits).sum(axis=1)) - scale * right))

    best = min(np.geomspace(0.25, 1, 29), key=loss)
    for values in net.parameters[-2:]:
        values *= best
