"""The examples that are written as plain NumPy."""

import re
import runpy

from conftest import total


def run_example(name, session, capsys):
    """What it prints, once it has shown that its megabytes of data stayed on the worker."""
    counters = ("bytes_to_clients", "bytes_from_clients")
    before = [total(session, counter) for counter in counters]
    runpy.run_path(f"examples/python/{name}.py", run_name="__main__")
    for counter, start in zip(counters, before, strict=True):
        assert total(session, counter) - start < 1000
    return [float(number) for number in re.findall(r"\d+\.\d+", capsys.readouterr().out)]


def test_k_means_finds_the_centres(session, capsys):
    [error] = run_example("k_means", session, capsys)
    assert error < 0.05


def test_the_spectral_filter_keeps_only_the_tones(session, capsys):
    *tones, before, after = run_example("spectral_filter", session, capsys)
    assert tones == [440, 660]
    assert before > 1.9
    assert after < 0.05
