"""Make ros_objrec/core/verify/verdict.npz again. It needs PyTorch, which the product does not.

    PYTHONPATH=. python3 tools/train_verdict.py examples.npz...

The examples come from verdict_examples.py.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from verdict_examples import INPUT_SCALE

from ros_objrec.core.verify import network

BATCH = 64
SAME, CHANGED = 8, 45  # grey levels; a change between them may be called either
HELD_OUT = 40  # one batch in so many is only measured


class Verdict(nn.Module):
    """`network.classify`, with batch normalisation that `arrays` folds away."""

    def __init__(self) -> None:
        super().__init__()
        self.layers, before = nn.ModuleList(), network.CHANNELS
        for channels, stride, dilation in network.LAYERS:
            convolution = nn.Conv2d(before, channels, 3, stride, dilation, dilation, bias=False)
            self.layers.append(nn.Sequential(convolution, nn.BatchNorm2d(channels)))
            before = channels
        self.summary, self.head = nn.Linear(2 * before, before, bias=False), nn.Conv2d(before, 2, 1)
        nn.init.zeros_(self.summary.weight)
        self.head.bias.data[0] = -5

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        for number, layer in enumerate(self.layers):
            values = torch.relu(
                layer(values) + values if layer[0].stride[0] == 1 else layer(values)
            )
            if number == network.SUMMARY_AFTER:
                summary = torch.cat([values.mean((2, 3)), values.amax((2, 3))], 1)
                values = values + self.summary(summary)[..., None, None]
        return self.head(values)

    def arrays(self) -> dict[str, np.ndarray]:
        tensors = {"summary": self.summary.weight.T, "head_bias": self.head.bias}
        tensors["head"] = self.head.weight[..., 0, 0].T
        for number, (convolution, norm) in enumerate(self.layers):
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            tensors[f"kernel{number}"] = (convolution.weight.permute(2, 3, 1, 0) * gain).flatten(
                0, 2
            )
            tensors[f"bias{number}"] = norm.bias - gain * norm.running_mean
        return {
            name: np.ascontiguousarray(t.detach().numpy(), np.float16)
            for name, t in tensors.items()
        }


def loss_and_errors(logits: torch.Tensor, labels: torch.Tensor) -> tuple[torch.Tensor, np.ndarray]:
    """The loss; and of the same and the changed prints, how many there are and are misjudged."""
    (changed, visible), (contradicts, agrees) = labels.unbind(1), logits.unbind(1)
    most, overall = changed.amax((1, 2)), contradicts.flatten(1).logsumexp(1)
    same, other = most < SAME, most > CHANGED
    loss = cross_entropy(overall, other.float(), (same | other).float())
    # One changed letter matters as much as a changed cover, so few cells weigh more each.
    weights = (changed > CHANGED) * 12 / (changed > CHANGED).sum((1, 2), True).clamp(1).sqrt()
    weights += changed < SAME
    loss += 3 * cross_entropy(contradicts + 2, (changed > CHANGED).float(), weights)
    loss += 0.6 * cross_entropy(agrees, visible / 255 * (changed < CHANGED))
    counts = (same, other, same & (overall > 0), other & (overall < 0))
    return loss, np.array([int(each.sum()) for each in counts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, nargs="+")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--output", type=Path, default=network.WEIGHTS)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    rng, grids = np.random.default_rng(0), []
    for arrays in map(np.load, arguments.examples):
        names = [name for name in arrays.files if name.startswith("inputs")]
        grids += [(arrays[name], arrays[name.replace("inputs", "labels")]) for name in names]
    model = Verdict().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    steps = arguments.epochs * sum(len(inputs) // BATCH + 1 for inputs, _ in grids)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, steps, pct_start=0.1)
    for epoch in range(arguments.epochs):
        batches, errors = [], np.zeros((2, 4))
        for grid in grids:
            held, order = len(grid[0]) // HELD_OUT, np.arange(len(grid[0]))
            rng.shuffle(order[held:])
            batches += [
                (grid, order[at : at + BATCH], True)
                for at in range(held, len(order) - BATCH, BATCH)
            ]
            batches += [(grid, order[:held], False)] * (held > 0)
        for number in rng.permutation(len(batches)):
            (inputs, labels), rows, learning = batches[number]
            values, labels = torch.from_numpy(inputs[rows]), torch.from_numpy(labels[rows])
            axes = [axis for axis in (1, 2) if rng.random() < 0.5]
            values = values.flip(axes).permute(0, 3, 1, 2)
            labels = labels.flip([axis + 1 for axis in axes]).float()
            with torch.autocast("cpu", torch.bfloat16), torch.set_grad_enabled(learning):
                logits = model.train(learning)(values.to(torch.bfloat16) / INPUT_SCALE)
            loss, counts = loss_and_errors(logits.float(), labels)
            errors[int(learning)] += counts
            if learning:
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
        held, seen = np.round(100 * errors[:, 2:] / errors[:, :2], 1)
        print(
            f"Epoch {epoch}: % of same and changed misjudged: {held} held out, {seen} trained",
            flush=True,
        )
        np.savez(arguments.output, **model.arrays())


if __name__ == "__main__":
    main()
