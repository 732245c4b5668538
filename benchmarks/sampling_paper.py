"""Table 1 of Stapleton and Galván (2023): Kriging and KPLS on the phenotypes of 100 dCGPANNs, ours beside SMT's.

A phenotype is a network's class probabilities on the training rows after a few epochs. The target is the logarithm
of its validation loss once fully trained. Kendall's τ is on 200 other networks. Times are one core's processor time.
"""

import argparse
import multiprocessing
import resource
import signal
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import kendalltau, spearmanr
from smt.surrogate_models import KPLS, KRG
from threadpoolctl import threadpool_limits

from figures import save
from illumap import dcgp
from illumap.contracts.evolution import Grid
from illumap.contracts.models import Columns, ModelOptions
from illumap.phenotype.networks.running import sample
from illumap.phenotype.training import sgd
from illumap.predictor.predictor import Predictor
from illumap.predictor.reading import from_arrays
from illumap.surrogate.building import Recipe, build

LENGTHS = {"iris": 336, "yeast": 1338, "ecoli": 2016, "abalone": 6264}
KNOWN, NEW = 100, 200
BRIEF_EPOCHS, FULL_EPOCHS, PATIENCE = 5, 200, 20
MEMORY = 4 * 2**30


def population(path, seed):
    """The phenotypes, the validation losses at that time, the targets, and the seconds that they took."""
    rng, table = np.random.default_rng(seed), pd.read_csv(path)
    y, classes = pd.factorize(table.pop(table.columns[-1]))
    x = pd.get_dummies(table).to_numpy(float)
    used, held = np.split(rng.permutation(len(x)), [int(0.75 * len(x))])
    spread = x[used].std(axis=0)
    x = (x - x[used].mean(axis=0)) / np.where(spread > 1e-9, spread, 1)
    grid = Grid(inputs=x.shape[1], outputs=len(classes), rows=8, columns=4, levels_back=2, arity=8)
    training, start = sgd.Examples(x[used], y[used]), time.process_time()
    options = {"validation": sgd.Examples(x[held], y[held]), "classifies": True, "seed": seed}
    fresh = dcgp.random(grid, KNOWN + NEW, rng)
    brief = sgd.train(grid, fresh, training, epochs=BRIEF_EPOCHS, patience=None, **options)
    full = sgd.train(grid, brief.networks, training, epochs=FULL_EPOCHS, patience=PATIENCE, **options)
    networks = [dcgp.describe(grid, one, softmax=True) for one in brief.networks[:, None]]
    return sample(networks, x[used]), brief.losses, np.log(full.losses), time.process_time() - start


def ours(**options):
    def fit(x, y):
        layout, rows = from_arrays(x, y, None, Columns(), log=False)
        predictor = Predictor(build(layout, rows, Recipe(ModelOptions(**options))), rows)
        return lambda query: predictor.predict(query).mean

    return fit


def smt(kind, **options):
    def fit(x, y):
        model = kind(print_global=False, **options)
        model.set_training_values(x, y)
        model.train()
        # In parts, since it holds rows x training rows x columns numbers.
        return lambda query: np.vstack([model.predict_values(part) for part in np.array_split(query, 20)]).ravel()

    return fit


MODELS = {
    "KPLS": ours(kind="kpls"),
    "Kriging": ours(kind="gp"),
    "auto": ours(),
    "SMT KPLS": smt(KPLS, n_comp=3),
    "SMT KPLS, noisy": smt(KPLS, n_comp=3, eval_noise=True),
    "SMT Kriging": smt(KRG),
}


def capped(fit, x, y, cap):
    """The fit's seconds and its predictions for the new networks, or why there are none."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        signal.setitimer(signal.ITIMER_PROF, cap)  # its signal ends the process
        start = time.process_time()
        try:
            predict = fit(x[:KNOWN], y[:KNOWN])
        except MemoryError:
            return sender.send(f"over {MEMORY >> 30} GiB")
        signal.setitimer(signal.ITIMER_PROF, 0)
        return sender.send((time.process_time() - start, predict(x[KNOWN:])))

    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join()
    return f"over {cap:g} s" if child.exitcode == -signal.SIGPROF else receiver.recv() if receiver.poll() else "failed"


def ranks(predictions, targets):
    pairs = list(zip(predictions, targets, strict=True))
    taus, rhos = ([measure(*pair).statistic for pair in pairs] for measure in (kendalltau, spearmanr))
    return f"τ {np.mean(taus):.2f} ({min(taus):.2f} to {max(taus):.2f}), ρ {np.mean(rhos):.2f}"


def plot(firsts):
    figure = Figure((3 * len(firsts), 3), layout="constrained")
    for axes, (name, (x, y)) in zip(figure.subplots(1, len(firsts), squeeze=False)[0], firsts.items(), strict=True):
        predicted = MODELS["KPLS"](x[:KNOWN], y[:KNOWN])(x[KNOWN:])
        axes.scatter(y[KNOWN:], predicted, s=8, alpha=0.6)
        axes.axline((y.mean(), y.mean()), slope=1, color="grey", linewidth=0.8)
        axes.locator_params(nbins=4)
        axes.set(title=f"{name}, {x.shape[1]:,} values", xlabel="ln(loss), fully trained")
    figure.axes[0].set_ylabel("KPLS's prediction")
    save(figure, "networks-kpls.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data/uci")
    parser.add_argument("--sets", nargs="+", choices=LENGTHS, default=LENGTHS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--cap", type=float, default=30, help="Seconds for a fit. A model that passes it stops there.")
    parser.add_argument("--plot", action="store_true", help="Draw the first run's predictions for the docs.")
    given = parser.parse_args()
    if not given.data.is_dir():
        print(f"Skipped: the UCI sets are not in {given.data}")
        return
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    warm = np.random.default_rng(0).random((30, 40))
    for name in ("KPLS", "Kriging"):  # loads the compiled kernels
        MODELS[name](warm, warm[:, 0])(warm)
    firsts = {}
    for name in given.sets:
        xs, early, ys, seconds = zip(
            *(population(given.data / f"{name}.csv", s) for s in range(given.runs)), strict=True
        )
        assert xs[0].shape[1] == LENGTHS[name]
        firsts[name] = xs[0], ys[0]
        targets = [y[KNOWN:] for y in ys]
        each = np.median(seconds) * KNOWN / (KNOWN + NEW)
        print(f"{name}: {xs[0].shape[1]:,} values; training and sampling {KNOWN} networks takes {each:.2f} s")
        print(f"  {'early loss alone':18} {'':9} {ranks([loss[KNOWN:] for loss in early], targets)}")
        for model in given.models:
            results = []
            for x, y in zip(xs, ys, strict=True):
                if isinstance(result := capped(MODELS[model], x, y, given.cap), str):
                    print(f"  {model:18} {result}", flush=True)
                    break
                results.append(result)
            else:
                times, predictions = zip(*results, strict=True)
                print(f"  {model:18} {np.median(times):7.3f} s {ranks(predictions, targets)}", flush=True)
    if given.plot:
        plot(firsts)


if __name__ == "__main__":
    main()
