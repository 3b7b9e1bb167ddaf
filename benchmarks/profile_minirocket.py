"""aeon's MiniRocket on the arrays that profile_results.py hands it. Runs in an environment with aeon in it.

python benchmarks/profile_minirocket.py ARRAYS.npz
"""

import json
import sys
import time

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import StandardScaler

PENALTIES = (1e3, 1e4, 1e5)


def main(path):
    data = np.load(path)
    MiniRocket(n_kernels=84).fit_transform(data["train"][:4])  # so that numba's compiling is not timed
    started = time.process_time()
    rocket, scaler = MiniRocket(random_state=int(data["seed"])), StandardScaler(copy=False)
    train = scaler.fit_transform(rocket.fit_transform(data["train"]))
    classes = np.unique(data["train_label"])
    targets = np.where(data["train_label"][:, None] == classes, np.float32(1), np.float32(-1))
    # The ridge classifier of aeon's MiniRocketClassifier, with its penalty chosen on the validation part.
    gram = train @ train.T
    weights = [
        train.T @ KernelRidge(alpha=penalty, kernel="precomputed").fit(gram, targets).dual_coef_
        for penalty in PENALTIES
    ]

    def accuracies(part):
        features = scaler.transform(rocket.transform(data[part]))
        return [np.mean(classes[(features @ one).argmax(axis=1)] == data[f"{part}_label"]) for one in weights]

    validation = accuracies("validation")
    best, seconds = int(np.argmax(validation)), time.process_time() - started
    scores = {"validation": validation[best], "test": accuracies("test")[best]}
    cost = {"cpu_seconds": seconds, "parameter_count": weights[best].size}
    print(json.dumps({**scores, **cost, "penalty": PENALTIES[best]}))


if __name__ == "__main__":
    main(sys.argv[1])
