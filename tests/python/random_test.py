import copy
import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import farhand as fh
from conftest import assert_same, total

pytestmark = pytest.mark.usefixtures("session")

SAMPLES = 200_000
# The seeds are fixed, and a right sampler falls below this for one seed in 10,000.
UNLIKELY = 1e-4
INTEGER_DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]


@pytest.fixture
def rng():
    return fh.random.default_rng(1)


def assert_frequencies(counts, chances):
    counts, chances = np.asarray(list(counts)), np.asarray(chances)
    assert stats.chisquare(counts, chances / chances.sum() * counts.sum()).pvalue > UNLIKELY


def assert_equally_often(rows, outcomes):
    counts = Counter(map(tuple, rows))
    assert counts.keys() == set(outcomes)
    assert_frequencies(counts.values(), np.ones(len(counts)))


# ---- Distributions ----


@pytest.mark.parametrize(
    ("name", "parameters", "model"),
    [
        ("uniform", (-2, 5), stats.uniform(-2, 7)),
        ("normal", (3, 0.5), stats.norm(3, 0.5)),
        ("lognormal", (1, 0.7), stats.lognorm(0.7, scale=math.e)),
        ("exponential", (4,), stats.expon(scale=4)),
        ("laplace", (1, 2), stats.laplace(1, 2)),
        ("logistic", (1, 2), stats.logistic(1, 2)),
        ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
        ("rayleigh", (3,), stats.rayleigh(scale=3)),
        *[("gamma", (k, 2), stats.gamma(k, scale=2)) for k in (0.02, 0.9, 1, 2.5, 300)],
        ("standard_gamma", (1e18,), stats.norm(1e18, 1e9)),
        ("beta", (2, 5), stats.beta(2, 5)),
        ("beta", (0.05, 0.5), stats.beta(0.05, 0.5)),
        ("chisquare", (3,), stats.chi2(3)),
        ("noncentral_chisquare", (0.5, 30), stats.ncx2(0.5, 30)),
        ("f", (4, 9), stats.f(4, 9)),
        ("noncentral_f", (4, 9, 2), stats.ncf(4, 9, 2)),
        ("standard_t", (2.5,), stats.t(2.5)),
        ("standard_cauchy", (), stats.cauchy()),
        ("pareto", (3,), stats.lomax(3)),
        ("power", (3,), stats.powerlaw(3)),
        ("weibull", (1.5,), stats.weibull_min(1.5)),
        ("wald", (2, 3), stats.invgauss(2 / 3, scale=3)),
        ("triangular", (-1, 0, 3), stats.triang(0.25, -1, 4)),
        ("poisson", (1e18,), stats.norm(1e18, 1e9)),
        ("binomial", (4 * 10**18, 0.5), stats.norm(2e18, 1e9)),
    ],
)
def test_continuous_distributions_fit(rng, name, parameters, model):
    samples = np.asarray(getattr(rng, name)(*parameters, SAMPLES))
    assert samples.dtype == getattr(np.random.default_rng(), name)(*parameters, 1).dtype
    assert stats.kstest(samples, model.cdf).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("random", stats.uniform),
        ("standard_normal", stats.norm),
        ("standard_exponential", stats.expon),
    ],
)
def test_standard_distributions_fit_in_their_tails_and_neighbours(rng, name, model, dtype):
    samples = np.asarray(getattr(rng, name)(2_000_000, dtype))
    assert samples.dtype == dtype
    ranks = model.cdf(samples.astype(float))
    edges = [0, 1e-5, 1e-4, 1e-3, *np.linspace(0.01, 0.99, 99), 1 - 1e-3, 1 - 1e-4, 1 - 1e-5, 1]
    assert_frequencies(np.histogram(ranks, edges)[0], np.diff(edges))
    cells = (ranks * 4).astype(int).clip(0, 3).reshape(-1, 4) @ [1, 4, 16, 64]
    assert_frequencies(np.bincount(cells), np.ones(256))


@pytest.mark.parametrize(
    ("name", "parameters", "model"),
    [
        *[("poisson", (mean,), stats.poisson(mean)) for mean in (0.1, 9.99, 10, 17, 1e3, 1e7)],
        *[
            ("binomial", pair, stats.binom(*pair))
            for pair in [
                (1, 0.3),
                (19, 0.5),
                (20, 0.5),
                (40, 0.9),
                (90, 0.8),
                (10**12, 3e-12),
                (10**6, 0.4),
            ]
        ],
        ("geometric", (0.2,), stats.geom(0.2)),
        ("negative_binomial", (3.5, 0.3), stats.nbinom(3.5, 0.3)),
        ("logseries", (0.8,), stats.logser(0.8)),
    ],
)
def test_discrete_distributions_fit(rng, name, parameters, model):
    samples = np.asarray(getattr(rng, name)(*parameters, 1_000_000))
    assert samples.dtype == np.int64
    tops = np.unique(model.ppf([1e-4, 1e-3, *np.linspace(0.01, 0.99, 50), 0.999, 0.9999]))
    tops = tops[model.sf(tops) > 1e-5]
    counts = np.bincount(np.searchsorted(tops, samples), minlength=len(tops) + 1)
    assert_frequencies(counts, np.diff([0, *model.cdf(tops), 1]))


def test_parameters_at_their_limits(rng):
    assert_same(rng.standard_gamma([0, np.nan, np.inf, 1e-300]), [0, np.nan, np.inf, 0])
    assert_same(rng.binomial([0, 7, 7, 2**63 - 1], [0.5, 0, 1, 1]), [0, 0, 7, 2**63 - 1])
    assert_same(rng.poisson([0, 5e-324]), [0, 0])
    assert_same(rng.geometric([1, 1e-300]), [1, 2**63 - 1])
    assert_same(rng.logseries([0]), [1])
    assert_same(rng.weibull([0]), [0.0])
    assert_same(rng.normal(3, [0, np.nan]), [3, np.nan])
    assert abs(float(rng.beta(1e-9, 3e-9, SAMPLES).mean()) - 0.25) < 0.005


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
@pytest.mark.parametrize("convert", [np.asarray, fh.asarray])
def test_multivariate_normal_has_its_mean_and_covariance(rng, method, convert):
    mean, cov = [1, -2, 0], [[4, 1, -1], [1, 2, 0], [-1, 0, 1]]
    x = rng.multivariate_normal(mean, convert(cov), (2, SAMPLES), "raise", method=method)
    assert x.shape == (2, SAMPLES, 3)
    np.testing.assert_allclose(x[1].mean(0), mean, atol=0.03)
    np.testing.assert_allclose(fh.cov(x[1].T), cov, atol=0.05)


def test_an_impossible_covariance_warns(rng):
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        assert rng.multivariate_normal([0, 0], [[1, 2], [2, 1]]).shape == (2,)


def test_dirichlet_has_beta_margins(rng):
    x = np.asarray(rng.dirichlet([0.3, 2, 0, 5], SAMPLES))
    np.testing.assert_allclose(x.sum(1), 1)
    assert not x[:, 2].any()
    assert stats.kstest(x[:, 0], stats.beta(0.3, 7).cdf).pvalue > UNLIKELY
    np.testing.assert_allclose(rng.dirichlet([1e-9, 1e-9], 99).sum(1), 1)


def test_multinomial_has_the_joint_distribution(rng):
    chances = [0.1, 0, 0.2, 0.3, 0.4]
    counts = Counter(map(tuple, rng.multinomial(3, chances, 50_000).tolist()))
    assert len(counts) == 20
    assert_frequencies(counts.values(), stats.multinomial(3, chances).pmf(list(counts)))
    assert_same(rng.multinomial([[4], [9]], [[1, 0], [0, 0]]), [[[4, 0], [0, 4]], [[9, 0], [0, 9]]])
    assert_same(rng.multinomial(5, [1.0]), [5])


# ---- Integers ----


@pytest.mark.parametrize("dtype", INTEGER_DTYPES)
def test_integers_cover_the_whole_dtype_and_reach_its_ends(rng, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = np.asarray(rng.integers(low, high + 1, 20_000, dtype))
    assert whole.dtype == dtype
    assert_frequencies(np.bincount(whole.view(np.uint8)), np.ones(256))
    assert set(rng.integers(high - 2, high, 99, dtype, True).tolist()) == {high - 2, high - 1, high}
    assert set(rng.integers(low, low + 2, 99, dtype).tolist()) == {low, low + 1}
    for bounds in ((low - 1, 5), (0, high + 2)):
        with pytest.raises(ValueError, match="out of bounds"):
            rng.integers(*bounds, dtype=dtype)


def test_integers_have_no_bias_in_a_range_near_2_to_the_64(rng):
    # Without rejection, a remainder would favour the first third, and a product every third number.
    x = np.asarray(rng.integers(3 << 62, size=SAMPLES, dtype=np.uint64))
    assert_frequencies(np.bincount((x >> 62).astype(int)), np.ones(3))
    assert_frequencies(np.bincount((x % 3).astype(int)), np.ones(3))


def test_integers_take_bool_and_arrays_of_bounds(rng):
    assert_equally_often(rng.integers(2, size=(999, 1), dtype=bool).tolist(), [(False,), (True,)])
    for convert in (list, fh.asarray):
        x = rng.integers(convert([-5, 10]), convert([-3, 12]), (999, 2), np.int8)
        assert_equally_often(x.tolist(), itertools.product([-5, -4], [10, 11]))
    top = rng.integers(2**64 - 1, [2**64, 2**64], dtype=np.uint64)
    assert_same(top, np.uint64([2**64 - 1] * 2))
    assert rng.integers(0, size=0).shape == (0,)
    assert len(set(rng.bytes(5000))) == 256


# ---- Choices and orders ----


def test_every_permutation_is_equally_likely(rng):
    orders = list(itertools.permutations(range(3)))
    assert_equally_often((rng.permutation(3).tolist() for _ in range(300)), orders)
    assert_equally_often(rng.permuted(fh.tile(fh.arange(3), (9999, 1)), axis=1).tolist(), orders)


def test_permutation_and_shuffle_keep_slices_together(rng):
    host = np.arange(60).reshape(3, 20)
    x = fh.asarray(host)
    mixed = np.asarray(rng.permutation(x, axis=1))
    assert_same(x, host)
    rng.shuffle(x[:, :], axis=1)
    local = host.copy()
    rng.shuffle(local, axis=1)
    for result in (mixed, np.asarray(x), local):
        assert not np.array_equal(result, host)
        assert np.array_equal(result[:, result[0].argsort()], host)
    letters = list("abcdefghij")
    rng.shuffle(letters)
    assert letters != sorted(letters) == list("abcdefghij")
    assert rng.permuted(host, out=x) is x
    assert x.ravel().tolist() != sorted(x.ravel().tolist()) == list(range(60))


def test_choice_follows_its_chances(rng):
    picks = np.asarray(rng.choice(5, SAMPLES, p=[0, 0.1, 0.6, 0.3, 0]))
    assert set(picks) == {1, 2, 3}
    assert_frequencies(np.bincount(picks)[1:], [0.1, 0.6, 0.3])
    p = [0.5, 0.3, 0.2, 0]
    pairs = Counter(tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(600))
    assert pairs.keys() == set(itertools.permutations(range(3), 2))
    assert_frequencies(pairs.values(), [p[a] * p[b] / (1 - p[a]) for a, b in pairs])
    assert rng.choice(3, p=np.full(3, 1 / 3, np.float32) + np.float32(1e-6)).shape == ()


@pytest.mark.parametrize("population", [5000, 81_000, 10**18])
def test_choice_without_replacement_is_distinct_and_in_no_order(rng, population):
    picks = np.asarray(rng.choice(population, 5000, replace=False))
    assert len(set(picks)) == 5000
    assert stats.kstest(picks / population, stats.uniform.cdf).pvalue > UNLIKELY
    assert stats.spearmanr(picks, range(5000)).pvalue > UNLIKELY


@pytest.mark.parametrize(
    "call",
    [
        lambda rng, x: rng.random(),
        lambda rng, x: rng.random((2, 0), np.float32),
        lambda rng, x: rng.normal(x, [[1], [2]]),
        lambda rng, x: rng.gamma(x[0], 2, (5, 3)),
        lambda rng, x: rng.standard_gamma(x, dtype="f4"),
        lambda rng, x: rng.uniform(-1, x),
        lambda rng, x: rng.binomial(x, 0.5),
        lambda rng, x: rng.integers(x, 9, dtype="u2"),
        lambda rng, x: rng.integers(1e3, size=2),
        lambda rng, x: rng.choice(x),
        lambda rng, x: rng.choice(x, (4, 5), axis=-1),
        lambda rng, x: rng.choice(x[0, :0], 0),
        lambda rng, x: rng.choice([0.5, 1.5], 2, False),
        lambda rng, x: rng.permutation(0),
        lambda rng, x: rng.dirichlet(x[0], (4, 2)),
        lambda rng, x: rng.multinomial(x, [0.5, 0.5]),
    ],
)
def test_shapes_and_dtypes_are_those_of_numpy(rng, call):
    host = np.arange(1, 7).reshape(2, 3)
    expected = np.asarray(call(np.random.default_rng(), host))
    for x in (host, fh.asarray(host)):
        actual = call(rng, x).wait()
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)


def test_out_is_filled(rng):
    out = fh.zeros((2, 3), fh.float32)
    expected = copy.deepcopy(rng).standard_normal(3, "f4")
    rng.standard_normal(dtype="f4", out=out[1])
    assert_same(out, [np.zeros(3, "f4"), np.asarray(expected)])


# ---- Mistakes ----

BAD_PARAMETERS = [
    lambda rng, a: rng.normal(0, a([1, -1])),
    lambda rng, a: rng.uniform(a([1.0]), 0),
    lambda rng, a: rng.gamma(a(-1.0)),
    lambda rng, a: rng.gamma(1, a(-1.0)),
    lambda rng, a: rng.beta(1, a(0)),
    lambda rng, a: rng.standard_t(a(0)),
    lambda rng, a: rng.triangular(0, a(2), 1),
    lambda rng, a: rng.poisson(a(np.nan)),
    lambda rng, a: rng.poisson(a(1e19)),
    lambda rng, a: rng.binomial(a(-1), 0.5),
    lambda rng, a: rng.binomial(a(3), a(1.5)),
    lambda rng, a: rng.geometric(a(0.0)),
    lambda rng, a: rng.negative_binomial(a(1e18), 1e-3),
    lambda rng, a: rng.integers(a([3, 5]), 5),
    lambda rng, a: rng.integers(a([300]), dtype="u1"),
    lambda rng, a: rng.choice(2, p=a([0.5, 0.6])),
    lambda rng, a: rng.choice(2, p=a([1.5, -0.5])),
    lambda rng, a: rng.choice(2, 2, False, a([1.0, 0.0])),
    lambda rng, a: rng.dirichlet(a([1, -1])),
    lambda rng, a: rng.multinomial(3, a([0.7, 0.7, 0])),
    lambda rng, a: rng.multivariate_normal([0, 0], a([[1, 2], [2, 1]]), check_valid="raise"),
]


@pytest.mark.parametrize("call", BAD_PARAMETERS)
def test_a_bad_parameter_raises_at_the_call_or_if_it_is_remote_at_the_read(rng, call):
    for generator in (np.random.default_rng(), rng):
        with pytest.raises(ValueError):
            call(generator, np.asarray)
    result = call(rng, fh.asarray)
    with pytest.raises(ValueError, match="parameter of the distribution is out of range"):
        result.wait()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda rng: rng.random(-1), ValueError),
        (lambda rng: rng.random(2.0), TypeError),
        (lambda rng: rng.random(dtype="i4"), TypeError),
        (lambda rng: rng.normal([1, 2], size=3), ValueError),
        (lambda rng: rng.normal([[1], [2]], size=3), ValueError),
        (lambda rng: rng.normal(1j), TypeError),
        (lambda rng: rng.uniform(0, np.inf), OverflowError),
        (lambda rng: rng.integers(0), ValueError),
        (lambda rng: rng.integers(5, dtype="f8"), TypeError),
        (lambda rng: rng.binomial(np.array([2.5]), 0.5), TypeError),
        (lambda rng: rng.choice(0), ValueError),
        (lambda rng: rng.choice(2.5), ValueError),
        (lambda rng: rng.choice(3, 4, replace=False), ValueError),
        (lambda rng: rng.choice(3, p=[0.5, 0.5]), ValueError),
        (lambda rng: rng.permutation(2.5), np.exceptions.AxisError),
        (lambda rng: rng.shuffle(3), TypeError),
        (lambda rng: rng.multivariate_normal([0, 0], np.eye(3)), ValueError),
    ],
)
def test_mistakes_raise_what_they_do_in_numpy(rng, call, error):
    for generator in (np.random.default_rng(), rng):
        with pytest.raises(error):
            call(generator)


def test_the_ops_refuse_what_their_kernels_cannot_take(session):
    seed = fh.zeros(2, fh.uint64)
    for op, inputs, attrs, message in [
        ("_random_normal", [seed[:1]], {"dtype": fh.float32}, "seed must be"),
        ("_random_normal", [seed], {"dtype": fh.float16}, "float16"),
        ("_random_integers", [seed, 0, 5], {"dtype": fh.float64}, "float64"),
        ("_random_gamma", [seed, 2], {}, "must be float64"),
        ("_random_poisson", [seed, fh.ones(4)], {}, "broadcast"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            session.call(op, *inputs, shape=[3], **attrs)


def test_the_samplers_end_whatever_their_parameters(session):
    seed, wild = fh.zeros(2, fh.uint64), fh.asarray([np.nan, -1, -np.inf, np.inf, 1e308])
    assert_same(session.call("_random_poisson", seed, wild, shape=[5]), [0] * 5)
    assert_same(session.call("_random_binomial", seed, 99, wild, shape=[5]), [0] * 5)
    gamma = session.call("_random_gamma", seed, wild, shape=[5])
    assert_same(gamma, [np.nan, np.nan, np.nan, np.inf, 1e308], 4)


# ---- Streams ----


def test_a_seed_gives_the_same_bits_on_every_host():
    rng = fh.random.default_rng(42)
    drawn = [rng.random(), rng.normal(), rng.integers(10**9), rng.gamma(0.5), rng.poisson(1e6)]
    expected = [0.08509195546171688, 0.3614593955876874, 12599820, 0.7891513790378619, 1000262]
    assert [each.item() for each in drawn] == expected


def test_the_numbers_do_not_depend_on_threads_or_on_the_size(start_worker):
    def numbers(device, size):
        rng = fh.random.default_rng(5)
        normal = rng.standard_normal(size, "f4", device=device)
        return [
            normal,
            rng.poisson(40, size, device=device),
            rng.integers(7, size=size, device=device),
        ]

    with fh.connect([start_worker(f"--threads={n}").address for n in (1, 3)]) as session:
        one, three = (session.device(f"/task:{task}/cpu:0") for task in (0, 1))
        for whole, same, start in zip(
            numbers(one, 300_001), numbers(three, 300_001), numbers(three, 7), strict=True
        ):
            assert_same(same, whole)
            assert_same(start, whole[:7])


def test_calls_seeds_and_children_have_independent_numbers(rng):
    others = [rng, *rng.spawn(2), *rng.spawn(1), fh.random.default_rng(2), fh.random.default_rng()]
    rows = fh.stack([each.random(SAMPLES) for each in [rng, *others]])
    np.testing.assert_allclose(fh.corrcoef(rows), np.eye(len(rows)), atol=0.02)


def test_equal_seeds_copies_and_pickles_repeat_the_numbers(rng):
    seeds = [1, [1], np.int8(1), fh.asarray(1), fh.random.SeedSequence(1)]
    twins = [
        *map(fh.random.default_rng, seeds),
        copy.deepcopy(rng),
        pickle.loads(pickle.dumps(rng)),
    ]
    assert len({each.random().item() for each in [rng, *twins]}) == 1
    assert fh.random.default_rng(rng) is rng
    from_numpy = [
        fh.random.default_rng(np.random.default_rng(n)).random().item() for n in (1, 1, 2)
    ]
    assert from_numpy[0] == from_numpy[1] != from_numpy[2]
    for seed, error in ((-1, ValueError), (0.5, TypeError)):
        with pytest.raises(error):
            fh.random.default_rng(seed)


def test_the_legacy_functions_share_one_seeded_state(rng):
    fh.random.seed(1)
    assert_same(fh.random.rand(2, 3), rng.random((2, 3)))
    assert_same(fh.random.randn(4), rng.standard_normal(4))
    assert_same(fh.random.randint(3, 9, 5), rng.integers(3, 9, 5))
    assert_same(fh.random.choice(9, 3), rng.choice(9, 3))
    assert 1 <= fh.random.uniform(2, 1) <= 2
    state = fh.random.get_state()
    first = fh.random.random_sample(3)
    fh.random.set_state(state)
    assert_same(fh.random.random(3), first)
    assert_same(fh.random.RandomState(7).rand(3), fh.random.default_rng(7).random(3))


def test_a_missing_name_says_how_to_go_on():
    with pytest.raises(AttributeError, match=r"numpy\.random\.zipf.*farhand\.asarray"):
        _ = fh.random.zipf


def test_a_result_is_on_the_given_device_or_else_with_its_parameter(rng, session):
    far = session.device("/task:1")
    p = fh.asarray([0.5, 0.5], device=far)
    for call in (
        lambda **where: rng.normal(p, [1, 2], **where),
        lambda **where: rng.binomial(fh.asarray(3), p, **where),
        lambda **where: rng.choice([4, 5], 3, p=p, **where),
        lambda **where: rng.permutation(p, **where),
        lambda **where: rng.multinomial(3, p, **where),
    ):
        assert call().wait().device == far
        assert call(device="/task:0").wait().device == session.device("/task:0")


def test_no_call_waits_and_only_seeds_travel(rng, start_worker):
    worker = start_worker()
    with fh.connect([worker.address]) as session:
        x = fh.ones(100_000).wait()
        with worker.frozen():
            results = [
                rng.normal(x, x),
                rng.integers(x.astype(int), 5),
                rng.choice(x, 9, p=x / x.size),
                rng.choice(x, 9, replace=False),
                rng.permutation(x),
                rng.multinomial(9, x / x.size),
            ]
            rng.shuffle(x)
        for result in results:
            result.wait()
        assert total(session, "bytes_to_clients") == 0
        assert total(session, "bytes_from_clients") < 1000
