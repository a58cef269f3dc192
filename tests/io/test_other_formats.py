import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy import sparse
from scipy.io import savemat

from similitude import Confusions, DataError, Dissimilarities

FIRST, SECOND = [[200, 100], [3, 250]], [[7, 3], [1, 9]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def labelled(counts):
    return [["A title"], [], [None, None, 1, "01"], [None, 1, *counts[0]], [None, "01", *counts[1]]]


def test_a_workbook_with_one_table(tmp_path):
    path = workbook(tmp_path / "one.XLSX", counts=labelled(FIRST))
    assert Confusions.read(path) == Confusions.read(path, area="B3:D5") == Confusions(FIRST, labels=["1", "01"])


def test_sheets_are_chosen_or_stacked(tmp_path):
    path = workbook(tmp_path / "two.xlsx", quiet=labelled(FIRST), loud=labelled(SECOND))
    with pytest.raises(DataError, match=r"two\.xlsx.*'quiet', 'loud'.*sheet=.*by="):
        Confusions.read(path)
    with pytest.raises(DataError, match="no sheet 'soft'"):
        Confusions.read(path, sheet="soft")
    assert Confusions.read(path, sheet="loud").array.tolist() == SECOND
    both = Confusions.read(path, stack_by="condition")
    assert both.conditions == ("quiet", "loud")
    assert both.select(condition="quiet").array.tolist() == FIRST


def test_an_error_names_the_sheet(tmp_path):
    path = workbook(tmp_path / "two.xlsx", quiet=labelled(FIRST), loud=labelled([[7, "x"], [1, 9]]))
    with pytest.raises(DataError, match=r"'loud': The cell in row 4 .*column 4"):
        Confusions.read(path, stack_by="subject")


def test_trials_in_a_workbook(tmp_path):
    path = workbook(tmp_path / "log.xlsx", log=[["y_true", "y_pred"], [1, 1], [1, 2.0], [], [2, 2], [2, None]])
    assert Confusions.read(path).counts.equals(Confusions([[1, 1], [0, 1]], labels=[1, 2]).counts)


def test_open_document(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in SECOND)
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table"))
    with zipfile.ZipFile(tmp_path / "counts.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert Confusions.read(tmp_path / "counts.ods") == Confusions(SECOND)


def test_several_files(file):
    paths = [file(",a,b\na,7,3\nb,1,9\n", "ann.csv"), file(",b,a\nb,5,0\na,2,4\n", "bob.csv")]
    data = Confusions.read(paths)
    assert (data.subjects, data.array.tolist()) == (("ann", "bob"), [[11, 5], [1, 14]])
    assert Confusions.read({"soft": paths[0], "loud": paths[1]}, stack_by="condition").conditions == ("soft", "loud")
    with pytest.raises(DataError, match="twice"):
        Confusions.read(paths + paths[:1])


def test_files_of_one_name_are_told_apart_by_folder(tmp_path):
    for folder in ("ann", "bob"):
        (tmp_path / folder).mkdir()
        np.save(tmp_path / folder / "counts.npy", SECOND)
    assert Confusions.read(sorted(tmp_path.glob("*/counts.npy"))).subjects == ("ann", "bob")


def test_numpy_files(tmp_path):
    np.save(tmp_path / "narrow.npy", np.array(FIRST, dtype=np.uint8))
    np.save(tmp_path / "layers.npy", [FIRST, SECOND, SECOND])
    np.save(tmp_path / "condensed.npy", [1.0, 2.0, 3.0])
    np.save(tmp_path / "pickled.npy", np.array([{}], dtype=object))
    assert Confusions.read(tmp_path / "narrow.npy").totals.tolist() == [300, 253]
    assert Confusions.read(tmp_path / "layers.npy").select(subject=3).array.tolist() == SECOND
    assert Dissimilarities.read(tmp_path / "condensed.npy") == Dissimilarities([1, 2, 3])
    with pytest.raises(DataError, match="cannot be opened"):
        Confusions.read(tmp_path / "pickled.npy")


def test_matlab_files(tmp_path):
    names = np.array(["cat", "horse"], dtype=object)
    savemat(tmp_path / "one.mat", {"cm": np.array(FIRST, dtype=np.uint8), "names": names, "seed": 3})
    savemat(tmp_path / "two.mat", {"cm": sparse.csc_array(np.array(FIRST, float)), "all": np.dstack([FIRST, SECOND])})
    assert Confusions.read(tmp_path / "one.mat") == Confusions(FIRST, labels=names)
    with pytest.raises(DataError, match=r"'cm', 'all'.*sheet="):
        Confusions.read(tmp_path / "two.mat")
    assert Confusions.read(tmp_path / "two.mat", sheet="cm") == Confusions(FIRST)
    assert Confusions.read(tmp_path / "two.mat", sheet="all").split("subject")["all 2"].array.tolist() == SECOND


@pytest.mark.parametrize(
    "body",
    [
        'numberOfColumns = 2\ncolumnLabels []:\n"a 1"\t"\\o/"""\nnumberOfRows = 2\n'
        'row [1]: "a 1"\t7\t3\nrow [2]: "\\o/"""\t1\t9\n',
        '2 ! 5 columns once\n"a 1" "\\o/"""\n2\n"a 1" 7 3\n"\\o/""" 1 9\n',
    ],
)
def test_praat(file, body):
    path = file('File type = "ooTextFile"\nObject class = "Confusion"\n\n' + body, "vowels.Confusion")
    assert Confusions.read(path) == Confusions(SECOND, labels=["a 1", '\\o/"'])
    with pytest.raises(DataError, match="holds confusions"):
        Dissimilarities.read(path)


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods", ".mat", ".npy"])
def test_damaged_files(file, suffix):
    with pytest.raises(DataError, match="cannot be opened"):
        Confusions.read(file(b"PK\x03\x04 not what its name says" * 9, "broken" + suffix))


def test_a_sheet_of_prose_is_set_aside(tmp_path):
    data = Confusions.read(workbook(tmp_path / "one.xlsx", about=[["Made in May"], ["by hand"]], counts=SECOND))
    assert data == Confusions(SECOND)
    assert "'about'" in str(data.notes)


def test_a_spreadsheet_error_is_no_count_of_zero(tmp_path):
    with pytest.raises(DataError, match=r"row 4 .*column 4 .*#DIV/0!"):
        Confusions.read(workbook(tmp_path / "one.xlsx", counts=labelled([[7, "#DIV/0!"], [1, 9]])))


def test_a_sheet_can_be_left_out(tmp_path):
    table = [[None, "a", "b"], ["a", 7, 3], ["b", 1, 9]]
    path = workbook(tmp_path / "study.xlsx", Design=[["thing", "size"], ["a", "big"], ["b", "small"]], x=table, y=table)
    with pytest.raises(DataError, match="ignore='Design'"):
        Confusions.read(path, stack_by="subject")
    assert Confusions.read(path, stack_by="subject", ignore="Design").subjects == ("x", "y")
    with pytest.raises(DataError, match="'Desing'"):
        Confusions.read(path, stack_by="subject", ignore=["Design", "Desing"])


def test_the_source_of_several_files(file):
    paths = [file("y_true,y_pred\n0,0\n1,0\n1,1\n", name) for name in ("b.csv", "a.csv")]
    data = Confusions.read(paths, labels=["cat", "dog"])
    assert (data.labels, data.subjects) == (("cat", "dog"), ("b", "a"))
    assert data.source.endswith("b.csv and 1 more file")


def test_a_workbook_in_the_format_before_2007():
    """The sample was written with xlwt 1.3."""
    read = Confusions.read(Path(__file__).parent / "samples" / "counts.xls")
    assert read == Confusions([[40, 8, 2], [6, 41, 3], [0, 5, 45]], labels=["ba", "ʃa", "01"])
