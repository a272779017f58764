"""Annotation, collapsing and gene lists."""

import pandas as pd
import pytest

from markerfit import InputError, read
from markerfit.readers.gene_list import read_gene_list
from tests.support.files import assert_values, platform_file, put, said, small_table

TABLE = small_table().set_axis(["1_at", "2_at", "3_at", "4_at", "5_at"], axis=1)
SYMBOLS = {"1_at": "TP53", "2_at": "MYC", "3_at": "TP53", "4_at": "MIR1///DDR1", "5_at": "---"}
GENES = pd.DataFrame({"MYC": TABLE["2_at"], "TP53": TABLE[["1_at", "3_at"]].max(axis=1)})
PAIRS = "".join(f"{probe}\t{symbol}\n" for probe, symbol in SYMBOLS.items())
ASSIGNMENTS = {"1_at": "NM_1 // TP53 // p53 /// NM_2 // TP53 // p53", "2_at": "NM_3 // MYC // x"}
ASSIGNMENTS |= {"3_at": "NM_1 // TP53 // p53", "4_at": "A // MIR1 // x /// B // DDR1 // y", "5_at": "---"}


@pytest.fixture
def values(tmp_path):
    return put(tmp_path / "values.csv", TABLE.T.to_csv())


@pytest.mark.parametrize(
    "content",
    [
        platform_file(SYMBOLS),
        platform_file(ASSIGNMENTS).replace("Gene Symbol", "gene_assignment"),
        PAIRS,
        "probe\tname\n" + PAIRS,
        "#ID = the probe\nID\tGB_ACC\tGene Symbol\n" + PAIRS.replace("\t", "\tx\t"),
        "symbol,probe\n" + "".join(f"{symbol},{probe}\n" for probe, symbol in SYMBOLS.items()),
    ],
)
def test_annotation_gives_symbols_and_genes(values, tmp_path, content):
    path = put(tmp_path / "annotation.txt", content)
    symbols = read(values, annotation=path).features["symbol"]
    assert symbols.fillna("").tolist() == ["TP53", "MYC", "TP53", "DDR1 /// MIR1", ""]
    cohort = read(values, annotation=path, collapse=True)
    assert_values(cohort, GENES)
    assert cohort.collapsed
    assert "left out 2 with no gene or with several" in said(cohort)


def test_a_model_of_genes_reads_probes_and_genes_alike(values, tmp_path):
    assert_values(
        read(values, annotation=put(tmp_path / "a.txt", PAIRS), known_features=GENES.columns), GENES
    )
    genes = put(tmp_path / "genes.csv", GENES.T.to_csv())
    assert_values(read(genes, collapse=True, known_features=GENES.columns), GENES)


def test_missing_or_foreign_annotation(values, tmp_path):
    with pytest.raises(InputError, match="--annotation"):
        read(values, collapse=True)
    with pytest.raises(InputError, match="annotation of this platform"):
        read(values, annotation=put(tmp_path / "a.txt", platform_file({"ILMN_1": "TP53"})))


@pytest.mark.parametrize(
    "content",
    [
        "tp53\n\n2_at\nDDR1\n",
        "\ufeff# my panel\r\nTP53, Myc; ddr1",
        "TP53 MYC DDR1",
        "Gene\nTP53\nMYC  # amplified\n'DDR1'\n",
        "rank\tfeature\tsymbol\n1\t1_at\tTP53\n2\t2_at\t\n3\t3_at\tTP53\n4\t4_at\t\n",
    ],
)
def test_gene_lists_as_people_type_them(values, tmp_path, content):
    cohort = read(values, annotation=put(tmp_path / "a.txt", PAIRS))
    ids, notes = read_gene_list(put(tmp_path / "genes.txt", content), cohort)
    assert ids == ["1_at", "2_at", "3_at", "4_at"]
    assert [note.severity for note in notes] == ["info"]


def test_genes_that_the_data_lacks(values, tmp_path):
    cohort = read(values)
    assert "'EGFR'" in read_gene_list(put(tmp_path / "genes.txt", "EGFR\n1_at\n"), cohort)[1][1].text
    with pytest.raises(InputError, match=r"None of the genes.*--annotation"):
        read_gene_list(put(tmp_path / "genes.txt", "TP53\n"), cohort)
