"""From a spreadsheet to a verdict, a saved model and a report.

    python examples/spreadsheet.py [FILE [TARGET]]

With no file, it writes a small one. The commands `compare`, `train` and `predict` do the same.
"""

import sys

from sklearn.datasets import load_wine

import hybridsdk
from hybridsdk import datasets
from hybridsdk.cli.report import write_report

path, target = [*sys.argv[1:], None, None][:2]
if path is None:
    wine = load_wine(as_frame=True)
    frame = wine.data[["alcohol", "flavanoids", "color_intensity"]].assign(cultivar=wine.target + 1)
    frame.loc[::25, "alcohol"] = None
    frame.to_csv(path := "example-wine.csv", sep=";", decimal=",", index=False)

data = datasets.as_dataset(datasets.read_table(path), target)
print(*data.notes, sep="\n")

# Is a quantum kernel any good here? The encoder fills gaps and codes text, a fold at a time.
table = hybridsdk.compare(
    data.X,
    data.y,
    regression=data.regression,
    kernels=["zz"],
    methods=["anneal"],
    folds=3,
    encoder=datasets.ColumnEncoder(),
    random_state=0,
)
print(table)

train, test = data.split(test_size=0.25, seed=0)
encoder = datasets.ColumnEncoder().fit(data.X.iloc[train])
X, y = encoder.transform(data.X), data.y
model = (hybridsdk.HybridSVR if data.regression else hybridsdk.HybridSVC)(random_state=0)
model.fit(X[train], y[train])
print(f"Held-out score: {model.score(X[test], y[test]):.3f}")

hybridsdk.save(model, "example.hsdk", columns=encoder.to_data())
names = encoder.get_feature_names_out()
write_report("example.html", model, X[train], y[train], X[test], y[test], feature_names=names)
print(f"Open example.html, or try: hybridsdk predict example.hsdk {path}")
