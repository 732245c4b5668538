"""Other libraries' models. Each function fits one, and returns a function that gives means and standard deviations."""

import warnings

import numpy as np
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.models.transforms import Normalize
from egobox import Gpx
from gpytorch.mlls import ExactMarginalLogLikelihood
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from smt.surrogate_models import KPLS

warnings.simplefilter("ignore")
COMPONENTS = 3


def scikit_learn(x, y):
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], np.sqrt(x.shape[1])), nu=2.5) + WhiteKernel(0.1)
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True)).fit(x, y)
    return lambda query: model.predict(query, return_std=True)


def botorch(x, y):
    torch.set_num_threads(1)
    model = SingleTaskGP(torch.tensor(x), torch.tensor(y)[:, None], input_transform=Normalize(x.shape[1]))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))

    @torch.no_grad()
    def predict(query):
        # In parts, since it forms the covariance between all the rows of a call.
        parts = [model.posterior(part, observation_noise=True) for part in torch.tensor(query).split(256)]
        return torch.cat([p.mean for p in parts]).numpy().ravel(), torch.cat([p.stddev for p in parts]).numpy()

    return predict


def smt(x, y, *, noisy=False):
    model = KPLS(n_comp=COMPONENTS, eval_noise=noisy, print_global=False)
    model.set_training_values(x, y)
    model.train()

    def predict(query):
        # In parts, since it holds rows x training rows x columns numbers.
        parts = np.array_split(query, max(len(query) * x.size // 10**7, 1))
        mean, variance = (np.vstack(list(map(f, parts))) for f in (model.predict_values, model.predict_variances))
        return mean.ravel(), np.sqrt(variance.ravel())

    return predict


def egobox(x, y):
    model = Gpx.builder(kpls_dim=COMPONENTS if x.shape[1] > 16 else None, seed=0).fit(x, y)
    return lambda query: (model.predict(query).ravel(), np.sqrt(model.predict_var(query).ravel()))
