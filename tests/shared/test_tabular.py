import pytest
from hypothesis import given
from hypothesis import strategies as st

from illumap.errors import Refusal
from illumap.tabular import read_table


def numbers(text):
    return read_table(text.encode(), ["a", "b"], max_rows=100).numbers(["a", "b"])


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.5,1500\n-2,\n",
        "\ufeffa,b\r\n0.5,1500\r\n-2,\r\n",
        "a,b\r0.5,1500\r-2,\r",
        "a;b\n0,5;1500\n-2;\n",
        "a;b\n0,5;1.500\n-2;NaN\n",
        'a,b\n0.5,"1,500"\n−2,#N/A\n',
        "a;b\n0,5;1\xa0500,0\n-2;\n",
        "ａ,b\n0.5,1500\n-2,\n",
        "a\tb\n0.5\t1500\n-2\n",
        "sep=;\na;b\n0.5;1500\n-2;\n",
        "Results, May\n\n B , A ,note\n1500, 0.5,x\n\n,,\n,-2,\n",
        "a,b\n0.5,1500\na,b\n-2,\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text):
    assert numbers(text) == {"a": [0.5, -2], "b": [1500, None]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,c\n1,2\n", "no column for 'b'"),
        ("", "no column for 'a', 'b'"),
        ("a,b,A\n1,2,3\n", "'a' twice"),
        ("a,b\n1,2\n0,5,3\n", "line 3 has 3 cells"),
        ("a,b\n1,two\n", "line 2: 'b' is 'two'"),
        ("a;b\n1;1,500\n", "line 2: 'b' is '1,500', which may be a fraction or thousands"),
        ("a;b\n0,5;0.25\n", "line 2: 'b' is '0.25'"),
        ("a,b\n" + "1,2\n" * 101, "more than 100 rows"),
    ],
)
def test_a_damaged_or_ambiguous_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refusal, match=cause):
        numbers(text)


def test_another_encoding_is_named():
    with pytest.raises(Refusal, match="UTF-8"):
        read_table("a,b\n".encode("utf-16"), ["a"], max_rows=1)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from([",.", ";,", "\t."]))
def test_numbers_come_back_exactly(column, marks):
    separator, decimal = marks
    rows = [f"{value!r}{separator}0.25".replace(".", decimal) for value in column]
    assert numbers("\n".join([f"a{separator}b", *rows]))["a"] == column
