"""Session.profile() on PyTorch's tensors."""

import re

import pytest
import torch

import farhand as fh
from torch_helpers import DEVICE
from traces import assert_in_order, here, read_trace, sources


def test_a_training_step_shows_its_ops_and_the_line_that_waited(tmp_path):
    with fh.local(1) as session:
        with session.profile(tmp_path / "first.json") as summary:
            model = torch.nn.Linear(64, 8).to(DEVICE)
            loss = model(torch.ones(4, 64, device=DEVICE)).relu().sum()
            loss.backward()
            _, line = loss.item(), here()
        torch.tanh(loss).item()
        with session.profile(tmp_path / "second.json"):
            kept = torch.exp(loss)
        assert kept.item() == pytest.approx(loss.cpu().exp().item())

    trace = read_trace(tmp_path / "first.json")
    names = ["(starting PyTorch)", "aten::addmm", "aten::relu", "aten::threshold_backward"]
    assert_in_order([event for [event] in map(trace.get, names)])
    assert sum(event["args"]["bytes"] for event in trace["upload"]) == (64 * 8 + 8) * 4
    assert sources(trace["wait for PyTorch"])[-1] == line
    assert re.search(r"^aten::addmm +/job:worker/task:0 +CPU:0 +1 ", str(summary), re.MULTILINE)
    assert list(read_trace(tmp_path / "second.json")) == ["aten::exp"]


def test_a_move_between_workers_is_in_order(session, tmp_path):
    x = torch.ones(512, 512, device="farhand:0")
    with session.profile(tmp_path / "trace.json"):
        y = (x @ x).to("farhand:1").tanh()
    assert y.sum().item() == 512 * 512
    trace = read_trace(tmp_path / "trace.json")
    names = ["aten::mm", "(copy out of PyTorch)", "receive", "(copy into PyTorch)", "aten::tanh"]
    assert_in_order([event for [event] in map(trace.get, names)])
    assert trace["receive"][0]["args"]["bytes"] == 1 << 20


def test_a_wait_in_the_backward_pass_belongs_to_its_caller(session, tmp_path):
    x = torch.ones(4, requires_grad=True)
    loss = x.to(DEVICE).sum()
    with session.profile(tmp_path / "trace.json"):
        _, line = loss.backward(), here()
    assert sources(read_trace(tmp_path / "trace.json")["wait for PyTorch"]) == [line]


def test_many_ops_and_a_failed_one_are_all_there(session, tmp_path):
    x = torch.zeros(3, device=DEVICE)
    with session.profile(tmp_path / "trace.json"):
        for _ in range(5000):
            x.add_(1)
        with pytest.raises(IndexError):
            x.index_select(0, torch.tensor([9], device=DEVICE)).cpu()
    trace = read_trace(tmp_path / "trace.json")
    assert len(trace["aten::add_"]) == 5000
    assert trace["aten::index_select"][0]["args"]["failed"]
