import json
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
import rdata
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from rdata.conversion import convert_python_to_r_data
from rdata.conversion.to_r import build_r_list

from harness.core import limits
from harness.core.columns import from_columns
from harness.core.errors import InputError
from harness.formats.draws import as_draws, read_draws
from harness.formats.stan import elapsed_seconds

# Two chains of three draws, in which every cell is different.
X = np.arange(36).reshape(2, 3, 2, 3) + 0.25
TAU = -np.arange(6).reshape(2, 3) - 0.5
NAMES = [f"x[{i + 1}, {j + 1}]" for j in range(3) for i in range(2)] + ["tau.c"]
FLAT = np.dstack([X.reshape(2, 3, 6, order="F"), TAU])


def assert_is_the_fit(draws):
    assert set(draws.values) == {"x", "tau.c"}
    np.testing.assert_array_equal(draws.values["x"], X)
    np.testing.assert_array_equal(draws.values["tau.c"], TAU)
    assert draws.coords == {}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def write_stan(folder, saved="true"):
    header = "lp__,divergent__,x.1.1,x.2.1,x.1.2,x.2.2,x.1.3,x.2.3,tau.c"
    warmup = [",".join(["9"] * 9)] * 2 if saved in ("true", "1") else []
    for chain, rows in enumerate(FLAT, 1):
        lines = [
            "# stan_version_major = 2\n# model = toy\n# method = sample (Default)",
            f"#  num_samples = 5\n#  num_warmup = 3\n#  save_warmup = {saved}\n#  thin = 2",
            f"# id = {chain}\n# data\n#  file = toy.json\n# output\n#  file = {chain}.csv",
            header,
            *warmup,
            "# Adaptation terminated",
            *(",".join(map(str, [-1, i % 2, *row])) for i, row in enumerate(rows)),
            "#  Elapsed Time: 1.5 seconds (Warm-up)\n#  2e-03 seconds (Sampling)\n",
        ]
        (folder / f"toy-{chain}.csv").write_text("\n".join(lines))
    return folder


def write_coda(folder, index="CODAindex.txt", chain="CODAchain{}.txt"):
    spans = (f"{name} {3 * i + 1} {3 * i + 3}\n" for i, name in enumerate(NAMES))
    (folder / index).write_text("".join(spans))
    for number, rows in enumerate(FLAT, 1):
        lines = (f"{101 + i}\t{value}\n" for column in rows.T for i, value in enumerate(column))
        (folder / chain.format(number)).write_text("".join(lines))
    return folder / index


def write_plain(folder, counters=("chain", "draw"), delimiter=",", decimal="."):
    rows = [[c + 1, d + 1, *FLAT[c, d]] for c in range(2) for d in range(3)]
    random.Random(1).shuffle(rows)
    lines = [delimiter.join(f'"{name}"' for name in [*counters, *NAMES])]
    lines += [delimiter.join(map(str, row)).replace(".", decimal) for row in rows]
    (folder / "fit.csv").write_text("\n".join(lines) + "\n")
    return folder / "fit.csv"


def write_json(folder):
    chains = [dict(zip(NAMES, rows.T.tolist(), strict=True)) for rows in FLAT]
    chains[1] = dict(reversed(chains[1].items()))
    (folder / "fit.json").write_text(json.dumps(chains))
    return folder / "fit.json"


def write_zip(folder):
    with zipfile.ZipFile(folder / "fit.json.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(write_json(folder), "fit.json")
    (folder / "fit.json").unlink()
    return folder / "fit.json.zip"


def r_object(value, **attributes):
    """`value` as an R object. rdata can write a matrix, but not its names."""
    node = convert_python_to_r_data(value).object
    if attributes:
        node.info.attributes = True
        pairs = {"dim": np.array(value.shape), **attributes}
        node.attributes = convert_python_to_r_data(pairs, file_type="rda").object
    return node


def r_matrix(rows, names=NAMES, row_names=None):
    return r_object(rows, dimnames=[row_names, np.array(names)])


def r_list(items, names=None):
    node = r_object(dict.fromkeys(names) if names else [None] * len(items))
    node.value = items
    return node


def save_r(path, node):
    file_type = "rds" if path.suffix == ".rds" else "rda"
    data = convert_python_to_r_data({"a": None}, file_type=file_type)
    if file_type == "rda":
        node = build_r_list([(tag_of(name), each) for name, each in node.items()])
    data.object = node
    rdata.unparser.unparse_file(path, data, file_type=file_type)
    return path


def tag_of(name):
    return convert_python_to_r_data({name: None}, file_type="rda").object.tag


def r_chains():
    return r_list([r_matrix(FLAT[0]), r_matrix(FLAT[1, :, ::-1].copy(), NAMES[::-1])])


def write_rds(folder):
    return save_r(folder / "fit.rds", r_chains())


def write_rda(folder):
    summary = r_matrix(np.ones((1, 2)), ["Mean", "SD"], np.array(["tau.c"]))
    fit = r_list([r_chains(), summary], ["samples", "summary"])
    return save_r(folder / "fit.RData", {"fit": fit, "summary": summary, "n": r_object(3)})


def posterior(**coords):
    x = xr.DataArray(X, dims=["chain", "draw", "row", "column"]).transpose("row", "draw", ...)
    return xr.Dataset({"x": x, "tau.c": (("chain", "draw"), TAU)}, coords)


def write_netcdf(folder):
    stats = xr.Dataset({"diverging": (("chain", "draw"), TAU < -5)})
    groups = {"posterior": posterior(row=[0, 1], column=[1, 2, 3]), "sample_stats": stats}
    xr.DataTree.from_dict(groups).to_netcdf(folder / "fit.nc", engine="h5netcdf")
    return folder / "fit.nc"


WRITERS = [
    write_stan,
    write_coda,
    write_plain,
    write_json,
    write_zip,
    write_rds,
    write_rda,
    write_netcdf,
]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_puts_every_cell_in_its_place(tmp_path, write):
    assert_is_the_fit(read_draws(write(tmp_path)))
    assert_is_the_fit(read_draws(tmp_path))


@pytest.mark.parametrize("write", WRITERS)
def test_cut_off_files_are_refused(tmp_path, write):
    write(tmp_path)
    for path in sorted(tmp_path.iterdir()):
        whole = path.read_bytes()
        for share in 0, 0.1, 0.4, 0.8:
            path.write_bytes(whole[: int(share * len(whole))])
            with pytest.raises(InputError, match=tmp_path.name):
                read_draws(tmp_path)
        path.write_bytes(whole)


@pytest.mark.parametrize("write", WRITERS)
def test_oversized_fits_are_refused(tmp_path, write, monkeypatch):
    path = write(tmp_path)
    monkeypatch.setattr(limits, "MAX_VALUES", 41)
    monkeypatch.setattr("harness.formats.posteriordb.MAX_BYTES", 41)
    with pytest.raises(InputError, match="the limit is"):
        read_draws(path)


@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(st.lists(st.integers(1, 11), max_size=3), st.sampled_from([0, 1]), st.integers(0, 99))
def test_columns_in_any_order_round_trip(shape, base, seed):
    array = np.random.default_rng(seed).normal(size=(2, 3, *shape))
    cells = list(np.ndindex(*shape))
    random.Random(seed).shuffle(cells)
    names = [f"x{[i + base for i in cell]}" if cell else "x" for cell in cells]
    draws = from_columns(names, np.dstack([array[:, :, *cell] for cell in cells]))
    np.testing.assert_array_equal(draws.values["x"], array)
    assert draws.coords == {}


def test_ordered_columns_are_not_copied():
    assert np.shares_memory(from_columns(NAMES, FLAT).values["x"], FLAT)


def test_labels_and_subsets_become_coordinates():
    draws = from_columns(["t[5]", "t[2]", "s[Choate, 1]", "s[007, 1]"], FLAT[:, :, :4])
    assert draws.dims == {"t": ["t_dim_0"], "s": ["s_dim_0", "s_dim_1"]}
    assert draws.coords == {"t_dim_0": [2, 5], "s_dim_0": ["Choate", "007"]}
    np.testing.assert_array_equal(draws.values["t"], FLAT[:, :, [1, 0]])


@pytest.mark.parametrize("names", [["x[1, 2]", "x[2, 1]"], ["x[0,1]", "x[1,0]"]])
def test_cells_off_a_grid_stay_scalars_numbered_from_one(names):
    draws = from_columns(names, FLAT[:, :, :2])
    assert draws.shapes == {"x[1,2]": (), "x[2,1]": ()}
    np.testing.assert_array_equal(draws.values["x[2,1]"], FLAT[:, :, 1])


def test_a_repeated_cell_is_refused():
    with pytest.raises(InputError, match="appears twice"):
        from_columns(["x[1,2]", "x[1, 2]"], FLAT[:, :, :2])


@pytest.mark.parametrize("saved", ["true", "1", "false", "0 (Default)"])
def test_stan_warmup_statistics_and_sidecars(tmp_path, saved):
    write_stan(tmp_path, saved)
    (tmp_path / "toy-1_config.json").write_text('{"model_name": "toy"}')
    (tmp_path / "toy-1-stdout.txt").write_text("method = sample")
    (tmp_path / "toy-profile.csv").write_text("name,thread_id,total_time\n")
    draws = read_draws(tmp_path)
    assert_is_the_fit(draws)
    assert draws.stats["diverging"].tolist() == [[False, True, False]] * 2
    assert (draws.stats["lp"] == -1).all()
    assert elapsed_seconds(tmp_path / "toy-1.csv") == (1.5, 0.002)


@pytest.mark.parametrize(
    ("write", "name", "old", "new", "message"),
    [
        (write_stan, "toy-2.csv", "= sample", "= optimize", "optimiser output, not MCMC"),
        (write_stan, "toy-2.csv", "= sample", "= variational", "not MCMC"),
        (write_stan, "toy-2.csv", "= sample", "= pathfinder", "not MCMC"),
        (write_stan, "toy-2.csv", "= sample", "= laplace", "not MCMC"),
        (write_stan, "toy-2.csv", "model = toy", "model = other", "different models"),
        (write_stan, "toy-2.csv", "toy.json", "other.json", "different data"),
        (write_stan, "toy-1.csv", "id = 1", "id = 2", "both chain 2"),
        (write_stan, "toy-2.csv", "tau.c", "sigma", "only one has sigma, tau.c"),
        (write_stan, "toy-2.csv", "x.2.3", "x.1.3", "appears twice"),
        (write_stan, "toy-2.csv", "thin = 2", "thin = 1", "5 rows, but .* 8"),
        (write_stan, "toy-2.csv", "thin = 2", "", "comments are missing"),
        (write_stan, "toy-2.csv", "18.25", "1x", r"2\.csv: Line 17, column 'x.1.1': '1x'"),
        (write_coda, "CODAindex.txt", "19 21", "19 20", "'tau.c' has 2 draws"),
        (write_coda, "CODAindex.txt", "tau.c 19 21\n", "", "beyond the index"),
        (write_coda, "CODAchain2.txt", "103\t-5.5\n", "103\t-5", "may be cut off"),
        (write_coda, "CODAchain2.txt", "103\t-5.5", "104\t-5.5", "iterations of 'tau.c'"),
        (write_plain, "fit.csv", '"chain"', '"run"', "needs 'chain' and 'draw'"),
        (write_plain, "fit.csv", "\n2,3,", "\n2,2,", "same chain and draw"),
        (write_plain, "fit.csv", "\n2,3,", "\n1,4,", "chain 1 has 4, chain 2 has 2"),
        (write_plain, "fit.csv", "\n2,3,", "\n2,,", "whole number for its draw"),
        (write_plain, "fit.csv", "18.25", '"1,825"', "could be a decimal"),
        (write_json, "fit.json", "-4.5, ", "", "'tau.c' in chain 2 has 2 draws"),
        (write_json, "fit.json", "-4.5", "[1]", "flat list of numbers"),
    ],
)
def test_refusals_give_the_cause(tmp_path, write, name, old, new, message):
    write(tmp_path)
    edit(tmp_path / name, old, new)
    with pytest.raises(InputError, match=message):
        read_draws(tmp_path)


@pytest.mark.parametrize(
    ("write", "name", "nan", "inf"),
    [
        (write_stan, "toy-1.csv", "-nan", "-inf"),
        (write_coda, "CODAchain1.txt", "NA", "-inf"),
        (write_plain, "fit.csv", "", "-Inf"),
        (write_json, "fit.json", '"NA"', '"-Inf"'),
    ],
)
def test_non_finite_draws_are_kept(tmp_path, write, name, nan, inf):
    write(tmp_path)
    edit(tmp_path / name, "-0.5", nan)
    edit(tmp_path / name, "-1.5", inf)
    np.testing.assert_equal(read_draws(tmp_path).values["tau.c"][0], [np.nan, -np.inf, -2.5])


def test_folders_hold_one_fit(tmp_path):
    with pytest.raises(InputError, match="no file of draws"):
        read_draws(tmp_path)
    write_stan(tmp_path)
    (tmp_path / "copy.csv").write_text((tmp_path / "toy-1.csv").read_text())
    with pytest.raises(InputError, match="hold the same draws"):
        read_draws(tmp_path)
    write_json(tmp_path)
    with pytest.raises(InputError, match="mixes fits or formats"):
        read_draws(tmp_path)


@pytest.mark.parametrize("names", [("codaIndex.txt", "coda{}.txt"), ("line.ind", "line{}.out")])
def test_bugs_file_names(tmp_path, names):
    assert_is_the_fit(read_draws(write_coda(tmp_path, *names)))
    with pytest.raises(InputError, match="one CODA chain"):
        read_draws(tmp_path / names[1].format(1))


@pytest.mark.parametrize(
    "style",
    [
        ((".chain", ".iteration"), ";", ","),
        ((" Chain", "Iteration "), "\t", "."),
        (("chain__", "iter__"), " ", "."),
    ],
)
def test_resaved_tables(tmp_path, style):
    path = write_plain(tmp_path, *style)
    path.write_text("\ufeffMy draws\n\n" + path.read_text() + "\n", newline="\r\n")
    assert_is_the_fit(read_draws(path))


def test_a_column_blank_in_one_chain_is_refused(tmp_path):
    (tmp_path / "fit.csv").write_text("chain,draw,a,b\n1,1,1,2\n1,2,3,4\n2,1,5,\n2,2,6,\n")
    with pytest.raises(InputError, match="'b' is blank in some"):
        read_draws(tmp_path)


def test_r_objects_that_are_not_one_fit(tmp_path):
    single = read_draws(save_r(tmp_path / "one.rds", r_matrix(FLAT[0])))
    np.testing.assert_array_equal(single.values["x"], X[:1])
    for name, node, message in [
        ("a.rds", r_object(FLAT[0]), "No MCMC draws"),
        ("b.rds", r_list([r_matrix(FLAT[0]), r_matrix(FLAT[1, :2])]), "different numbers of"),
        ("d.rda", {"old": r_chains(), "new": r_chains()}, "could be draws: old, new"),
    ]:
        with pytest.raises(InputError, match=message):
            read_draws(save_r(tmp_path / name, node))


def test_netcdf_keeps_sampler_statistics(tmp_path):
    np.testing.assert_array_equal(read_draws(write_netcdf(tmp_path)).stats["diverging"], TAU < -5)


def test_objects_in_memory():
    assert_is_the_fit(as_draws({"x": X, "tau.c": TAU.tolist()}, "mine"))
    assert_is_the_fit(as_draws(dict(zip(NAMES, np.moveaxis(FLAT, 2, 0), strict=True)), "mine"))
    assert_is_the_fit(as_draws(posterior(column=[0, 1, 2]).isel(column=[2, 0, 1]), "mine"))
    labelled = as_draws(posterior(row=["b", "a"], column=[2001, 2002, 2003]), "mine")
    assert labelled.dims == {"x": ["row", "column"]}
    assert labelled.coords == {"row": ["b", "a"], "column": [2001, 2002, 2003]}


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (X, "Expected an InferenceData"),
        ({}, "no draws"),
        ({"a": TAU[0]}, r"should be \(chain, draw"),
        ({"a": TAU.T}, "3 chains of 2 draws"),
        ({"a": TAU, "b": TAU[:, :2]}, "chains and draws"),
        ({"a": [[1, 2], [3]]}, "ragged"),
        ({"a": [["p", "q"]]}, "not real numbers"),
        ({"a": [[1, 2, 3], [1, np.nan, np.nan]]}, "different numbers of draws"),
        (posterior().rename(draw="step"), "needs 'chain' and 'draw'"),
        (posterior(row=["a", "a"]), "'a' appears twice"),
        (xr.DataTree.from_dict({"prior": posterior()}), "no 'posterior' group"),
    ],
)
def test_objects_that_are_not_draws(obj, message):
    with pytest.raises(InputError, match=f"^mine: .*{message}"):
        as_draws(obj, "mine")


@pytest.fixture
def shared():
    if "HARNESS_SHARED" not in os.environ:
        pytest.skip("HARNESS_SHARED does not name the folder of public draw files")
    return Path(os.environ["HARNESS_SHARED"])


@pytest.mark.parametrize(
    ("path", "chains", "length", "variable", "shape"),
    [
        ("draws/stan-2.19", 4, 100, "theta", ()),
        ("draws/stan-2.37-saved-warmup", 4, 100, "eta", (2, 4)),
        ("draws/stan-multidim", 1, 20, "y_rep", (5, 4, 3)),
        ("posteriordb/reference_draws/kidiq-kidscore_momiq.json.zip", 10, 1000, "beta", (2,)),
    ],
)
def test_public_files(shared, path, chains, length, variable, shape):
    assert read_draws(shared / path).values[variable].shape == (chains, length, *shape)


def test_public_r_and_netcdf_files(shared):
    jags = read_draws(shared / "draws/r/coda_samples.Rds")
    assert (jags.chains, jags.length, jags.size) == (3, 30, 28)
    line = read_draws(shared / "draws/r/line.rda")
    means = {name: array.mean() for name, array in line.values.items()}
    assert means == pytest.approx({"alpha": 2.987564, "beta": 0.7991864, "sigma": 0.9680519})
    schools = read_draws(shared / "draws/netcdf/centered_eight.nc")
    assert schools.coords[schools.dims["theta"][0]][0] == "Choate"
    assert schools.stats["diverging"].shape == (schools.chains, schools.length)
