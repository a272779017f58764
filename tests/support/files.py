"""Small files in the formats that markerfit reads, written without its help."""

import gzip

import numpy as np
import pandas as pd

GENES = ["TP53", "BRCA1", "EGFR", "MYC", "KRAS"]
SAMPLES = [f"GSM{number}" for number in range(1, 7)]
LABELS = ["tumour", "normal", "tumour", "normal", "tumour", "normal"]


def small_table():
    """Samples x genes, with one missing value."""
    values = np.random.default_rng(0).normal(8, 3, (len(SAMPLES), len(GENES))).round(4)
    values[2, 3], values[0, 0] = np.nan, 1234.5
    return pd.DataFrame(values, SAMPLES, GENES)


def put(path, content, encoding="utf-8"):
    """Write text or bytes, gzipped if the name says so, and return the path."""
    content = content.encode(encoding) if isinstance(content, str) else content
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def assert_values(cohort, table):
    """The cohort has exactly these ids and values, in this order."""
    assert cohort.expression.index.tolist() == cohort.samples.index.tolist() == table.index.tolist()
    assert cohort.expression.columns.tolist() == cohort.features.index.tolist() == table.columns.tolist()
    np.testing.assert_array_equal(cohort.expression.to_numpy(), table.to_numpy())


def said(cohort):
    return " ".join(note.text for note in cohort.notes)


def rows(table, missing=""):
    """The tab-separated rows of a table, without a header."""
    return table.to_csv(sep="\t", header=False, na_rep=missing, lineterminator="\n")


def series_matrix(table, fields=(), platform="GPL1"):
    def line(key, cells):
        return "\t".join([key, *(f'"{cell}"' for cell in cells)]) + "\n"

    fields = [("geo_accession", table.index), ("platform_id", [platform] * len(table)), *fields]
    return (
        '!Series_title\t"A study"\n\n'
        + "".join(line(f"!Sample_{key}", cells) for key, cells in fields)
        + "!series_matrix_table_begin\n"
        + line('"ID_REF"', table.index)
        + "".join('"' + row.replace("\t", '"\t', 1) + "\n" for row in rows(table.T, "null").splitlines())
        + "!series_matrix_table_end\n"
    )


def platform_file(symbols, name="GPL1"):
    body = "".join(f"{probe}\tx\t{symbol}\n" for probe, symbol in symbols.items())
    return f"^PLATFORM = {name}\n!platform_table_begin\nID\tGB_ACC\tGene Symbol\n{body}!platform_table_end\n"


def family(table, platforms=None):
    """Every second sample lists its probes backwards."""
    text = "^SERIES = GSE1\n" + "".join(f"!Series_sample_id = {name}\n" for name in table.index)
    text += platform_file({name: f"sym{number}" for number, name in enumerate(table.columns)})
    for number, (name, values) in enumerate(table.iterrows()):
        text += f"^SAMPLE = {name}\n!Sample_platform_id = {platforms[number] if platforms else 'GPL1'}\n"
        text += f"!Sample_characteristics_ch1 = Tissue: {LABELS[number % 6]}\n"
        own = pd.DataFrame({"call": "P", "value": values}).iloc[:: -1 if number % 2 else 1]
        text += f"!sample_table_begin\nID_REF\tABS_CALL\tVALUE\n{rows(own)}!sample_table_end\n"
    return text


def dataset(table, subsets=()):
    text = "^DATASET = GDS1\n"
    for number, (kind, level, members) in enumerate(subsets):
        text += f"^SUBSET = GDS1_{number}\n!subset_description = {level}\n"
        text += f"!subset_sample_id = {','.join(members)}\n!subset_type = {kind}\n"
    text += "^DATASET = GDS1\n" + "".join(
        f"#{name} = Value for {name}: a title; src: lung\n" for name in table.index
    )
    body = table.T.copy()
    body.insert(0, "IDENTIFIER", [f"sym{number}" for number in range(len(body))])
    header = "\t".join(["ID_REF", *body.columns])
    return f"{text}!dataset_table_begin\n{header}\n{rows(body, 'null')}!dataset_table_end\n"


def gct(table):
    body = table.T.copy()
    body.insert(0, "Description", "na")
    header = "\t".join(["Name", *body.columns])
    return f"#1.2\t\t\n{table.shape[1]}\t{len(table)}\t\n{header}\n{rows(body)}"


def arff(table):
    attributes = "".join(f"@attribute '{name}' numeric\n" for name in table.columns)
    body = table.assign(**{"class": "a"}).to_csv(header=False, index=False, na_rep="?", lineterminator="\n")
    return f"% a comment\n@relation r\n{attributes}@attribute class {{a,b}}\n@data\n{body}"
