"""Autograd, modules and optimizers on the device give what they do on the CPU."""

import pytest
import torch
import torch.nn.functional as F
import transformers
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from torch_helpers import DEVICE, assert_as_on_cpu, gradients

pytestmark = pytest.mark.usefixtures("session")


class OpNames(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.seen.add(op.overloadpacket.__name__)
        return op(*args, **(kwargs or {}))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def small_network():
    return nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))


def squared(model, x):
    return gradients(model, model(x).square().mean())


def test_higher_order_gradients():
    def penalty(model, x):
        (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        return gradients(model, slope.square().sum())

    assert_as_on_cpu(penalty, small_network(), torch.randn(3, 4, requires_grad=True), exact=True)


def test_torch_func():
    def transformed(x):
        def f(row):
            return (row.sin() * row).sum()

        func = torch.func
        return func.vmap(func.grad(f))(x), func.hessian(f)(x[0]), func.jvp(f, (x[0],), (x[1],))

    assert_as_on_cpu(transformed, torch.randn(3, 4))


def test_gradients_flow_across_workers():
    def split(model, x):
        far = "cpu" if x.is_cpu else "farhand:1"
        model[2].to(far)
        loss, grads = gradients(model, model[2](model[:2](x).to(far)).square().sum())
        return [value.to(x.device) for value in (loss, *grads.values())]

    assert_as_on_cpu(split, small_network(), torch.randn(3, 4), exact=True)


OPTIMIZERS = ["ASGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "NAdam"]
OPTIMIZERS += ["RAdam", "RMSprop", "Rprop", "SGD"]


@pytest.mark.parametrize(
    ("name", "options"),
    [(name, {"foreach": foreach}) for name in OPTIMIZERS for foreach in (False, True)]
    + [(name, {"fused": True}) for name in ("Adagrad", "Adam", "AdamW", "SGD")]
    + [("LBFGS", {"max_iter": 3})],
)
def test_optimizers(name, options):
    def train(model, x):
        optimizer = getattr(torch.optim, name)(model.parameters(), lr=0.01, **options)

        def loss():
            optimizer.zero_grad()
            value = squared(model, x)[0]
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            return value

        for _ in range(3):
            optimizer.step(loss)
        return model.state_dict()

    assert_as_on_cpu(train, small_network(), torch.randn(5, 4))


def test_autocast_has_cudas_policy():
    model, x = small_network().to(DEVICE), torch.randn(3, 4, device=DEVICE)
    with torch.autocast("farhand", dtype=torch.bfloat16):
        y = model(x)
        results = [y, y.exp(), y.softmax(0), y.sum(dtype=torch.half), torch.addcmul(y, y, x[:, :2])]
    dtypes = [torch.bfloat16, torch.float32, torch.float32, torch.half, torch.float32]
    assert [result.dtype for result in results] == dtypes
    torch.testing.assert_close(y.float(), model(x), atol=0.02, rtol=0.02)
    y.sum().backward()
    assert model[0].weight.grad.dtype == torch.float32


@pytest.mark.parametrize("fused", [False, True])
def test_grad_scaler_skips_a_step_that_overflows(fused):
    model, scaler = small_network().to(DEVICE), torch.amp.GradScaler("farhand", init_scale=64)
    optimizer = torch.optim.AdamW(model.parameters(), fused=fused)
    changed = []
    for factor in (1, float("inf"), 1):
        before = model[0].weight.clone()
        with torch.autocast("farhand"):
            loss = model(torch.ones(3, 4, device=DEVICE)).sum() * factor
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        changed.append(not torch.equal(before, model[0].weight))
    assert (changed, scaler.get_scale()) == ([True, False, True], 32)


@pytest.mark.parametrize("options", [{}, {"is_causal": True}, {"dropout_p": 0.3}])
def test_attention(options):
    def attend(q, k, v):
        with OpNames() as ops:
            out = F.scaled_dot_product_attention(q.transpose(1, 2), k, v, **options)
        is_fused = "_scaled_dot_product_flash_attention_for_cpu" in ops.seen
        assert is_fused == ("dropout_p" not in options)
        return out, out.stride(), torch.autograd.grad(out.square().sum(), (q, k, v))

    shapes = [(2, 5, 3, 8), (2, 3, 7, 8), (2, 3, 7, 8)]
    assert_as_on_cpu(attend, *(torch.randn(shape, requires_grad=True) for shape in shapes))


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_recurrent_networks(kind, bias):
    def run(model, x):
        packed = nn.utils.rnn.pack_padded_sequence(x, [5, 3, 2])
        return gradients(model, model(x)[0].square().sum() + model(packed)[0].data.sum())

    model = kind(4, 6, num_layers=2, bidirectional=True, bias=bias)
    assert_as_on_cpu(run, model, torch.randn(5, 3, 4))


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("training", [False, True])
def test_convolutions_and_batch_norm(memory_format, training):
    def run(model, x):
        model.to(memory_format=memory_format).train(training)
        y = model(x.contiguous(memory_format=memory_format))
        return y.stride(), gradients(model, y.square().sum()), model.state_dict()

    layers = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.ConvTranspose2d(4, 2, 2)]
    assert_as_on_cpu(run, nn.Sequential(*layers), torch.randn(2, 3, 8, 8), exact=True)


@pytest.mark.parametrize("norm", [nn.LayerNorm(4), nn.GroupNorm(2, 4), nn.BatchNorm1d(4)])
def test_norms_in_bfloat16_whose_saved_results_differ_by_device(norm):
    assert_as_on_cpu(squared, norm.bfloat16(), torch.randn(3, 4, 4).bfloat16(), exact=True)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_embedding_bags_whose_saved_results_differ_by_device(mode):
    assert_as_on_cpu(squared, nn.EmbeddingBag(9, 4, mode=mode), torch.randint(9, (3, 5)))


def test_a_transformer_encoder_infers_with_padding():
    @torch.no_grad()
    def infer(model, x, padding):
        return model.eval()(x, src_key_padding_mask=padding)[:, :3]

    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    assert_as_on_cpu(infer, nn.TransformerEncoder(layer, 2), torch.randn(2, 5, 8), padding)


def test_moving_a_model_keeps_its_weights_tied():
    model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    weight = model[1].weight = model[0].weight
    for device in (DEVICE, "farhand:1", "cpu"):
        model.to(device)
        assert model[0].weight is model[1].weight is weight
        assert weight.device == torch.device(device)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_repeats_the_dropout(reentrant):
    model = nn.Sequential(nn.Linear(4, 64), nn.Dropout(), nn.Linear(64, 1)).to("farhand:1")
    x = torch.randn(8, 4, device="farhand:1", requires_grad=True)
    slopes = []
    for run in (model, lambda x: checkpoint(model, x, use_reentrant=reentrant)):
        torch.manual_seed(0)
        x.grad = None
        (run(x) + run(x)).sum().backward()
        slopes.append(x.grad)
    assert torch.equal(*slopes)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_data_loader_forks_and_pins():
    held = torch.ones(1, device=DEVICE)
    loader = torch.utils.data.DataLoader(range(20), batch_size=5, num_workers=2, pin_memory=True)
    for batch in loader:
        assert batch.is_pinned()
        held += batch.to(DEVICE, non_blocking=True).sum()
    assert held.item() == 191
    assert not torch.ones(2).is_pinned()


TEXT = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
GROUPED = TEXT | {"intermediate_size": 32, "num_key_value_heads": 1}


@pytest.mark.parametrize(
    "config",
    [
        transformers.GPT2Config(**TEXT, bos_token_id=0, eos_token_id=0),
        transformers.LlamaConfig(**GROUPED),
        transformers.MixtralConfig(**GROUPED),
    ],
    ids=lambda config: config.model_type,
)
def test_language_models_train_and_search(config):
    def run(model, ids, mask):
        trained = gradients(model, model.train()(ids, attention_mask=mask, labels=ids).loss)
        options = {"attention_mask": mask, "max_new_tokens": 5, "pad_token_id": 0}
        beams = model.eval().generate(ids, num_beams=3, **options)
        return trained, beams, model.generate(ids, do_sample=True, top_p=0.9, **options)

    ids, mask = torch.randint(3, 50, (2, 6)), (torch.arange(6) >= torch.tensor([[0], [2]])).long()
    assert_as_on_cpu(run, transformers.AutoModelForCausalLM.from_config(config), ids, mask)
