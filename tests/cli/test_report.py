import base64
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from hybridsdk import HybridSVC, HybridSVR, Scheduler, datasets
from hybridsdk.cli.report import write_report
from hybridsdk.plugin import Billing
from tests.scheduler.toys import Sampler


class Page(HTMLParser):
    """The report's tags, its text, and the words in each picture."""

    def __init__(self, path="report.html"):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", {}
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if source := (named := dict(attributes)).get("src") or named.get("href"):
            svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,"), validate=True)
            self.pictures[named["alt"]] = list(ElementTree.fromstring(svg).itertext())

    def handle_data(self, data):
        self.text += data


def test_train_writes_every_picture_into_one_page(cli, pets):
    summary = cli("train pets.csv --report report.html --seed 0 --json")
    page = Page()
    assert list(page.pictures) == [
        "Classification map",
        "Confusion matrix",
        "Kernel heat map",
        "Kernel spectrum",
        "Tuning history",
        "Backend usage",
        "Circuit",
    ]
    assert f"Accuracy{summary['accuracy']:.1%}{summary['baseline_accuracy']:.1%}" in page.text
    assert "first two principal components" in page.text
    assert all(note in page.text for note in summary["notes"])
    assert "sampled" not in page.text


def test_users_text_stays_text():
    labels = ["<script>alert(1)</script>", r"$\nonsense{$", "_猫 $5 to $6"]
    names, title = ["a $x^2$ \\$", "b\x00<&"], "</title><script>{{ 6 * 7 }}"
    X, y = datasets.iris()[0][::3, 2:], np.repeat(labels, 50)[::3]
    model = HybridSVC("rbf", "classical", tune=False).fit(X, y)
    summary = {"target": labels[0], "notes": labels}
    write_report(
        "report.html", model, X, y, X, y, feature_names=names, title=title, summary=summary
    )
    page = Page()
    assert "script" not in page.tags
    assert all(text in page.text for text in [title, *labels])
    assert {*labels, names[0], "b <&"} <= set(page.pictures["Classification map"])
    for picture in ("Confusion matrix", "Kernel heat map"):
        assert set(labels) <= set(page.pictures[picture])
    assert "Not drawn: a classical kernel has no circuit" in page.text
    assert "Not drawn: this model was not tuned" in page.text


def test_a_regressor_from_hardware_costs_nothing_more_and_the_page_says_so():
    X, device = datasets.adhoc(10, seed=0)[0], Sampler(billing=Billing(metered=True))
    model = HybridSVR(method="classical", tune=False, scheduler=Scheduler(gate=device))
    model.fit(X, X[:, 0])
    calls = list(device.calls)
    write_report("report.html", model, X, X[:, 0], X + 0.1, X[:, 0])
    page = Page()
    assert device.calls == calls
    assert "sampled on sampler. The pictures use the exact simulator" in page.text
    assert {"Prediction map", "Prediction errors"} <= set(page.pictures)
