"""One 10-fold run of the CNN on DevMap, beside the same network on torch's plain Conv1d.

Times are CPU time on one thread. After each of our fits, torch runs one epoch on the same rows,
which is multiplied by the number of epochs. It convolves each stream at its own length, which is
faster than padding, packing or sorting a batch, with the faster of its two back ends.
--clgen also trains on CLgen's 15,919 rows.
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


def plain_epoch_seconds(fitted, table):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    shape = fitted.network_.shape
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
    numbers = {token: number for number, token in enumerate(fitted.vocabulary_, 1)}
    # One window of padding stands for all the rest, as it does in ours.
    streams = [
        torch.tensor(([numbers.get(t, 0) for t in k.tokens] + [0] * shape.width)[: shape.length])
        for k in table.kernels
    ]
    sizes, labels = torch.from_numpy(fitted.samples(table).sizes), torch.from_numpy(table.labels)
    batches = torch.randperm(len(table)).tensor_split(math.ceil(len(table) / Cnn.BATCH))

    def step(rows):
        code = torch.stack([convolution(embedding(streams[r]).T).max(dim=1).values for r in rows])
        outputs = head(torch.cat([code, size_layer(sizes[rows])], dim=1).relu())
        optimiser.zero_grad()
        nn.functional.cross_entropy(outputs, labels[rows]).backward()
        optimiser.step()

    def epoch(one_dnn):
        torch.backends.mkldnn.enabled = one_dnn
        step(batches[0])
        start = time.process_time()
        for rows in batches:
            step(rows)
        return time.process_time() - start

    return min(epoch(True), epoch(False))


def compare_with_plain(table):
    ours, plain, right = 0, 0, 0
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(table, table.labels):
        start = time.process_time()
        fitted = Cnn().fit(table[train])
        right += (fitted.predict(table[test]) == table.labels[test]).sum()
        ours += time.process_time() - start
        plain += fitted.epochs * plain_epoch_seconds(fitted, table[train])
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
