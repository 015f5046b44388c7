"""Files with no header or with spaces, the formats of statistics programs, and folders of Parquet."""

import pickle

import numpy as np
import pyreadstat
import pytest
from generated import RIDGE, codes, plan_of, select, table

from fitgraph import InputError
from fitgraph.settings.definition import make_settings
from fitgraph.shipping.predicting import predict_file
from fitgraph.tables import statistical


@pytest.fixture(scope="module")
def clean():
    random, frame = np.random.default_rng(0), table(columns=2).round(4)
    frame.insert(2, "x2", random.integers(0, 5, 240))
    frame.insert(3, "x3", random.choice(["old town", "harbour", "hills"], 240))
    return frame


def content(plan):
    return plan.data.inputs.numbers.tolist(), plan.data.inputs.codes.tolist(), plan.data.y.tolist()


def aligned(frame, **options):
    return frame.assign(x3='"' + frame["x3"] + '"').to_string(index=False, **options) + "\n"


WRITERS = {
    "t.csv": lambda frame, path, header: frame.to_csv(path, index=False, header=header),
    "t.data": lambda frame, path, header: path.write_text(frame.to_csv(index=False, header=header).replace(",", ", ")),
    "semicolons.csv": lambda frame, path, header: frame.to_csv(path, index=False, header=header, sep=";", decimal=","),
    "spaces.txt": lambda frame, path, header: frame.to_csv(path, index=False, header=header, sep=" "),
    "aligned.dat": lambda frame, path, header: path.write_text(aligned(frame, header=header)),
    "tabs and spaces.dat": lambda frame, path, header: path.write_text(
        aligned(frame, header=header).replace(' "', '\t"')
    ),
    "t.xlsx": lambda frame, path, header: frame.to_excel(path, index=False, header=header),
}


@pytest.mark.parametrize("name", WRITERS)
def test_with_a_header_or_without(clean, name, tmp_path):
    WRITERS[name](clean, path := tmp_path / name, True)
    assert content(plan_of(path)) == content(plan_of(clean))
    WRITERS[name](clean, path, False)
    found = plan_of(path, "4")
    assert content(found) == content(plan_of(clean)) and "set header" in codes(found)["file_layout"]
    assert "file_layout" not in codes(plan_of(path, "4", header=False))
    with pytest.raises(InputError, match="called 0, 1, 2"):
        plan_of(path, "y")


@pytest.mark.parametrize("names", [[0, 1, 2], [1, 2, 3], [2019, 2020, 2021], ["400.5", "401.5", "fat"]])
def test_names_that_are_numbers_are_still_a_header(names, tmp_path):
    table(columns=2).set_axis(names, axis=1).to_csv(path := tmp_path / "t.csv", index=False)
    data = plan_of(path, str(names[-1 if names[0] != 1 else 1])).data
    assert list(data.kinds) == list(map(str, names)) and len(data) == 240


def test_a_first_row_with_blanks_and_the_targets_position_in_it_is_data(tmp_path):
    frame = table()
    frame.iloc[0] = [np.nan, np.nan, np.nan, 4, 1.5]
    frame.to_csv(path := tmp_path / "t.csv", index=False, header=False, float_format="%g")
    assert len(plan_of(path, "4").data) == 240
    table().set_axis([5, 6, 7, 8, 4], axis=1).to_csv(path, index=False)
    assert [len(plan_of(path, "4", header=header).data) for header in (True, False)] == [240, 241]


def test_a_new_file_with_no_header_may_lack_the_target(clean, tmp_path):
    def predicted(frame):
        frame.to_csv(path, index=False, header=False)
        return predict_file(model, make_settings({"data": path, "target": ""}))[0]["prediction"]

    frame = clean[["y", "x0", "x1", "x2"]]
    frame.to_csv(path := tmp_path / "t.csv", index=False, header=False)
    model, expected = select(path, "0", families=RIDGE).model, select(frame, families=RIDGE).model.predict(frame)
    np.testing.assert_allclose([predicted(frame), predicted(frame.iloc[:, 1:])], [expected, expected])
    np.testing.assert_allclose(predicted(frame.iloc[:1, 1:]), expected[:1])
    with pytest.raises(InputError, match="expects 3"):
        predicted(frame.iloc[:, 2:])


def test_a_gap_among_spaces_is_refused(tmp_path):
    frame = table().round(3)
    frame.loc[100, "x1"] = np.nan
    (path := tmp_path / "t.txt").write_text(frame.to_string(index=False, na_rep=""))
    with pytest.raises(InputError, match="lacks a cell"):
        plan_of(path)


def write_arff(frame, path):
    levels = ",".join(f"'{level}'" for level in sorted(set(frame["x3"].dropna())))
    kinds = {name: "{" + levels + "}" if name == "x3" else "numeric" for name in frame}
    head = "% a remark\n@RELATION t\n" + "".join(f"@ATTRIBUTE {name} {kind}\n" for name, kind in kinds.items())
    rows = frame.assign(x3="'" + frame["x3"] + "'").to_csv(index=False, header=False, na_rep="?")
    path.write_text(f"{head}@DATA\n{rows}")


STATISTICAL = {
    "t.dta": lambda frame, path: frame.astype({"x3": "category"}).to_stata(path, write_index=False),
    "t.dta.gz": lambda frame, path: frame.to_stata(path, write_index=False, value_labels={"x2": {}}, version=118),
    "t.sav": pyreadstat.write_sav,
    "t.xpt": lambda frame, path: pyreadstat.write_xport(frame, path, file_format_version=5),
    "t.arff": write_arff,
}


@pytest.mark.parametrize("name", STATISTICAL)
def test_the_files_of_statistics_programs(clean, name, tmp_path):
    frame = clean.assign(x3=clean["x3"].mask(clean.index == 5))
    STATISTICAL[name](frame, path := tmp_path / name)
    for found, expected in zip(content(plan_of(path)), content(plan_of(frame))):
        np.testing.assert_allclose(found, expected, rtol=1e-12)
    path.write_bytes(path.read_bytes()[:70])
    with pytest.raises(InputError, match="Cannot read"):
        plan_of(path)


def test_a_label_on_one_code_leaves_a_quantity_a_quantity(tmp_path):
    frame = table().assign(age=[*np.arange(230) % 60 + 20, *[99] * 10])
    frame.to_stata(path := tmp_path / "t.dta", write_index=False, value_labels={"age": {99: "refused"}})
    assert plan_of(path).data.kinds["age"] == "number" and "'refused'" in codes(plan_of(path))["unreadable_cells"]


def test_a_missing_extra_is_named(clean, tmp_path, monkeypatch):
    pyreadstat.write_sav(clean, path := tmp_path / "t.sav")
    monkeypatch.setattr(statistical, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[spss\]"):
        plan_of(path)


@pytest.mark.parametrize("name", ["t.pkl", "t.npy", "t.orc", "t.csv"])
def test_any_other_binary_file_is_called_unsupported(clean, name, tmp_path):
    path = tmp_path / name
    writers = {".pkl": lambda: path.write_bytes(pickle.dumps(clean)), ".npy": lambda: np.save(path, np.eye(40))}
    writers.get(path.suffix, lambda: clean.to_orc(path))()
    with pytest.raises(InputError, match="binary format that is not supported"):
        plan_of(path)


def test_a_folder_of_parquet_has_all_its_files_columns_and_typed_partitions(tmp_path):
    parts = {"year=2022/shop=00501/day=2022-01-05": table(seed=1), "year=2023/shop=10001/day=2023-02-01": table()}
    for number, (name, frame) in enumerate(parts.items()):
        (tmp_path / name).mkdir(parents=True)
        frame = frame.assign(added=frame["x0"] ** 2, size=frame.index / 4) if number else frame.assign(size=frame.index)
        frame.to_parquet(tmp_path / name / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    data = plan_of(tmp_path, time=False).data
    kinds = {"added": "number", "size": "number", "year": "number", "shop": "category", "day": "date"}
    assert kinds.items() <= data.kinds.items() and len(data) == 480
    assert np.isnan(data.inputs.numbers[:, data.schema.quantities["added"]]).sum() == 240

    (tmp_path / "_delta_log").mkdir()
    for folder in (tmp_path, tmp_path / "year=2022"):
        with pytest.raises(InputError, match="Delta table"):
            plan_of(folder)


def test_partitions_that_are_also_in_the_files_and_a_category_in_only_one(tmp_path):
    for year, kind in ((2022, "category"), (2023, "str")):
        (folder := tmp_path / f"year={year}").mkdir()
        frame = table(seed=year).assign(year=year, town=["a", "b"] * 120)
        frame.astype({"town": kind}).to_parquet(folder / "part.pq")
    data = plan_of(tmp_path, time=False).data
    assert (len(data), data.kinds["year"], data.kinds["town"]) == (480, "number", "category")


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
def test_a_scale_with_labels_at_its_ends_keeps_its_numbers(suffix, tmp_path):
    trust, labels = np.r_[np.arange(236) % 11, -1, 77, 88, 99], {0: "none", 10: "full"}
    labels |= {-1: "not asked", 77: "refused", 88: "unsure", 99: "no answer"}
    write = pyreadstat.write_dta if suffix == ".dta" else pyreadstat.write_sav
    write(table().assign(trust=trust), path := tmp_path / f"t{suffix}", variable_value_labels={"trust": labels})
    data = plan_of(path).data
    np.testing.assert_array_equal(
        data.inputs.numbers[:, data.schema.quantities["trust"]], [*trust[:236], *[np.nan] * 4]
    )


FIRST_CELLS = {
    "2024-01-{} 10:30": ("\t", "."),
    "{} High Street": ("\t", "."),
    "call {} now": (",", "."),
    "{},5": (";", ","),
    "t{}": (" ", ","),
}


@pytest.mark.parametrize("form", FIRST_CELLS)
def test_without_a_header_spaces_and_commas_inside_cells_do_not_divide_them(form, tmp_path):
    separator, mark = FIRST_CELLS[form]
    frame = table(columns=2).round(3).assign(x0=[form.format(10 + n % 15) for n in range(240)])
    frame.to_csv(path := tmp_path / "t.txt", index=False, header=False, sep=separator, decimal=mark)
    np.testing.assert_allclose(plan_of(path, "2", time=False).data.y, frame["y"])


def test_numpys_header_and_doubled_tabs(tmp_path):
    frame = table(columns=2).round(3)
    np.savetxt(path := tmp_path / "t.txt", frame, header="x0 x1 y")
    assert content(plan_of(path)) == content(plan_of(frame))
    path.write_text(frame.to_csv(index=False, header=False, sep="\t").replace("\t", "\t\t", 3))
    assert content(plan_of(path, "2")) == content(plan_of(frame))


@pytest.mark.parametrize("names", [["smoker", "male", "sick"], ["400", "402", "sick"], ["2", "0", "1"]])
def test_a_header_whose_names_are_like_values(names, tmp_path):
    frame = table("binary", columns=2).set_axis(names, axis=1)
    for name in filter(str.isalpha, names):
        frame[name] = np.where(frame[name] > 0, name, "other")
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    data = plan_of(path, names[-1]).data
    assert list(data.kinds) == names and len(data) == 240


@pytest.mark.parametrize(("levels", "rows"), [([0, 1, 2, 3], "1,2\n3,0\n"), (list("abcd"), "a,b\nc,d\n")])
def test_no_row_of_a_short_new_file_is_taken_for_a_header(levels, rows, tmp_path):
    frame = table(columns=2).assign(x0=levels * 60, x1=np.repeat(levels, 60))
    frame.to_csv(path := tmp_path / "t.csv", index=False, header=False)
    model = select(path, "2", families=RIDGE).model
    path.write_text(rows)
    assert len(predict_file(model, make_settings({"data": path, "target": ""}))[0]) == 2
