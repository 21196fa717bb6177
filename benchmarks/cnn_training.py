"""One 10-fold run of the CNN on DevMap, beside the same network on torch's plain Conv1d.

Times are CPU time on one thread. The plain run would take about an hour, so its time is the
fastest of a few steps, times the number of steps. --clgen also trains on CLgen's 15,919 rows.
"""

import argparse
import math
import resource
import time

from _inputs import add_data_option
from sklearn.model_selection import StratifiedKFold

from pydevmap import read_table
from pydevmap.methods.networks.cnn import Cnn
from pydevmap.methods.networks.siamese import Siamese


def plain_step_seconds(shape, steps=12):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    embedding = nn.Embedding(shape.vocabulary, shape.embedding, padding_idx=0)
    convolution = nn.Conv1d(shape.embedding, shape.filters, shape.width)
    size_layer = nn.Linear(shape.sizes, shape.size_layer)
    joined = shape.filters + shape.size_layer
    head = nn.Sequential(
        nn.BatchNorm1d(joined),
        nn.Linear(joined, shape.hidden),
        nn.ReLU(),
        nn.Linear(shape.hidden, shape.outputs),
    )
    layers = nn.ModuleList([embedding, convolution, size_layer, head])
    optimiser = torch.optim.Adam(layers.parameters(), weight_decay=Cnn.WEIGHT_DECAY)
    # A dense convolution takes the same time whatever the tokens are.
    tokens = torch.randint(shape.vocabulary, (Cnn.BATCH, shape.length))
    sizes, labels = torch.rand(Cnn.BATCH, shape.sizes), torch.randint(2, (Cnn.BATCH,))
    times = []
    for _ in range(steps):
        start = time.process_time()
        code = convolution(embedding(tokens).mT).max(dim=2).values
        outputs = head(torch.cat([code, size_layer(sizes)], dim=1).relu())
        optimiser.zero_grad()
        nn.functional.cross_entropy(outputs, labels).backward()
        optimiser.step()
        times.append(time.process_time() - start)
    return min(times)


def compare_with_plain(table):
    start, rows_seen, right = time.process_time(), 0, 0
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(
        table.labels, table.labels
    ):
        fitted = Cnn().fit(table.take(train))
        right += (fitted.predict(table.take(test)) == table.labels[test]).sum()
        rows_seen += fitted.epochs * len(train)
    ours = time.process_time() - start
    plain = plain_step_seconds(fitted.network_.shape) * math.ceil(rows_seen / Cnn.BATCH)
    print(f"10-fold CNN run: {ours:.1f} s ({right / len(table):.1%} right)")
    print(f"plain Conv1d: {plain:.0f} s, extrapolated; ratio {plain / ours:.0f}x (target 40x)")


def time_clgen(table):
    for method in (Cnn, Siamese):
        start = time.process_time()
        method().fit(table)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        seconds = time.process_time() - start
        print(f"{method.__name__} on {len(table)} CLgen rows: {seconds:.0f} s, peak {peak:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--clgen", action="store_true")
    args = parser.parse_args()
    if args.clgen:
        time_clgen(read_table(args.data / "clgen" / "amd-clgen.csv"))
    compare_with_plain(read_table(args.data / "devmap" / "cgo17-amd.csv"))


if __name__ == "__main__":
    main()
