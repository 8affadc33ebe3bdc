"""Bad input gives a right result or one clear line, never a traceback."""

import copy
import random
import re
import subprocess
import sys
import zipfile

import pytest
import tomli_w
from books import patch, pets, write_csv
from networks import random_spec

import xlnn
from xlnn.cli import main

GOOD = "[data]\nX = [[1, 2], [3, 4]]\nY = [[1], [0]]\n"
GOOD += "[[layers]]\nW = [[1, 2], [3, 4]]\n[[layers]]\nunits = 1\n[training]\nlr = 0.01\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("X = [[1, 2], [3, 4]]", "X = [[1, 2], [3]]", "X is ragged: row 2 has 1"),
        ("X = [[1, 2]", "X = [[1, nan]", "X: row 1, column 2 is NaN"),
        ("X = [[1, 2]", 'X = [[1, "2"]', "X: row 1, column 2 is '2'"),
        ("Y = [[1], [0]]", "Y = [[1]]", "X has 2 rows and Y has 1"),
        ("W = [[1, 2], [3, 4]]", "W = [[1, 2]]", "W of layer 1 is 1 × 2 but must be 2 × 2"),
        ("units = 1", "units = 2", "output layer has 2 units"),
        ("units = 1", "unit = 1", "unknown key 'unit' in layer 2. Did you mean 'units'?"),
        ("units = 1", "lr = 1", "It belongs under [training]"),
        ("units = 1", 'activation = "Relu"', "Did you mean 'relu'?"),
        ("units = 1", 'bias = "yes"', "Choose from trained, fixed, none"),
        ("lr = 0.01", 'lr = "fast"', "training lr: expected a number, got text"),
        ("lr = 0.01", "lr = nan", "lr is nan"),
        ("lr = 0.01", "lr = 0,01", "not valid TOML"),
        ("lr = 0.01", "steps = 0", "training steps"),
        ("lr = 0.01", "steps = 2\nepochs = 2", "Both steps and epochs"),
        ("lr = 0.01", "momentum = 0.5", "not a setting of the sgd optimizer"),
    ],
)
def test_a_faulty_network_file_gets_one_line(tmp_path, out, capsys, old, new, message):
    (spec := tmp_path / "net.toml").write_text(GOOD.replace(old, new))
    assert main(["build", str(out), "--spec", str(spec)]) == 2
    captured = capsys.readouterr()
    assert message in captured.err
    assert (captured.err.count("\n"), captured.out, out.exists()) == (1, "", False)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_network_file_from_windows_works(tmp_path, out, encoding):
    (spec := tmp_path / "net.toml").write_bytes(GOOD.replace("\n", "\r\n").encode(encoding))
    assert xlnn.build(out, spec=spec).shape == "2-2-1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "irs"}, "Did you mean 'iris'"),
        ({"batchsize": 3}, "Did you mean 'batch_size'"),
        ({"hidden": "8,x"}, "hidden"),
        ({"loss": "cross_entropy"}, "targets from 0 to 1"),
        ({"template": "xor", "output_activation": "relu"}, "needs a softmax or sigmoid"),
        ({"activation": "softmax"}, "output layer only"),
        ({"target": "y"}, "applies to a data file"),
        ({"template": "iris", "target": "colour"}, "sepal length"),
        ({"template": "iris", "spec": "net.toml"}, "only one of"),
    ],
)
def test_faulty_options(out, options, message):
    with pytest.raises(xlnn.XlnnError, match=message):
        xlnn.build(out, **options)


ODD = [0, -1, 1, 2, 10**30, 1e308, 1e-320, float("inf"), float("nan"), "", "relu", True, [], [[]], [1], [[1, 2]], {}]


def spoil(document, chance):
    """Replaces or removes one value, at any depth."""
    node = document
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and chance.random() < 0.85):
            break
        node = node[key]
    if chance.random() < 0.25:
        del node[key]
    else:
        node[key] = copy.deepcopy(chance.choice(ODD))


@pytest.mark.parametrize("seed", range(8))
def test_spoiled_network_files(tmp_path, out, seed):
    import tomllib

    chance, original = random.Random(seed), random_spec(seed)
    original["data"] = {key: value.tolist() for key, value in original["data"].items()}
    if seed % 2:  # one that holds a table
        xlnn.build(
            out,
            data=write_csv(tmp_path / "pets.csv", pets(20)),
            target=seed % 4 + 1 + 4 * (seed == 1),
            steps=3,
            live_cells=1,
        )
        original = tomllib.loads(xlnn.export(out, tmp_path / "pets.toml").read_text(encoding="utf-8"))
    refusals = 0
    for _ in range(15 if seed % 2 else 40):
        spoil(document := copy.deepcopy(original), chance)
        (spec := tmp_path / "net.toml").write_text(tomli_w.dumps(document), encoding="utf-8")
        try:
            xlnn.build(out, spec=spec, force=True)
        except xlnn.XlnnError:
            refusals += 1
        else:
            assert xlnn.check(out).wrong == [], document
    assert refusals


@pytest.mark.parametrize("options", [{}, {"template": "sine", "steps": 2}])
def test_damaged_workbooks(tmp_path, out, options):
    xlnn.build(out, **options)
    chance, refusals, damaged = random.Random(0), 0, tmp_path / "damaged.xlsx"
    with zipfile.ZipFile(out) as package:
        sheets = [name for name in package.namelist() if "sheets/sheet" in name]
    for attempt in range(60):
        victim = chance.choice(["xl/workbook.xml", "xl/workbook.xml", sheets[-1], chance.choice(sheets)])

        def change(name, xml, victim=victim):
            locations = list(re.finditer(rb"\w+", xml[:6000])) if name == victim else []
            for location in chance.sample(locations, min(len(locations), 1)):
                xml = (
                    xml[: location.start()]
                    + chance.choice([b"", b"0", b"7", b"99999999", b"X"])
                    + xml[location.end() :]
                )
            return xml

        patch(out, damaged, change)
        if attempt % 10 == 0:
            damaged.write_bytes(damaged.read_bytes()[: chance.randrange(9000)])
        for job in (xlnn.check, lambda path: xlnn.export(path, tmp_path / "out.npz", force=True)):
            try:
                job(damaged)
            except xlnn.XlnnError:
                refusals += 1
    assert refusals >= 12


def in_a_gigabyte(*arguments):
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)); " * (sys.platform == "linux")
    command = [sys.executable, "-c", f"{cap}from xlnn.cli import run; raise SystemExit(run())", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


@pytest.mark.parametrize(
    "options",
    [
        "--hidden=1000000000",
        "--hidden=2000,2000",
        "--hidden=" + ",".join("2" * 50),
        "--steps=100000000000",
        "--template=iris --epochs=999999999",
        "--steps=1000000 --live-cells=1000000000",
    ],
)
def test_an_absurd_size_is_refused(out, options):
    result = in_a_gigabyte("build", out, *options.split())
    assert (result.returncode, "the limit is" in result.stderr) == (2, True)


def test_a_workbook_that_unpacks_to_gigabytes_is_refused(out):
    with (
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open("xl/workbook.xml", "w") as part,
    ):
        for _ in range(110):
            part.write(bytes(10**7))
    result = in_a_gigabyte("check", out)
    assert (result.returncode, "unpacks to 1,100 MB" in result.stderr) == (2, True)
