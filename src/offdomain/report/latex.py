"""The page's tables as LaTeX that compiles with booktabs and graphicx, whatever the text in them."""

import re
import unicodedata
from collections.abc import Iterable

from offdomain.report.page import Table

ROWS_PER_FLOAT = 40
SPELT = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "→": r"$\rightarrow$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "χ": r"$\chi$",
    "²": "$^2$",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "…": r"\ldots{}",
    "‘": "{`}",
    "’": "'",
    "“": "``",
    "”": "''",
}
PDFLATEX_LETTERS = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĂăĆćČčĎďĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŢţŤťŮůŰűŹźŻżŽž"
)
_SPECIAL = re.compile(
    f"(?P<spelt>[{re.escape(''.join(SPELT))}])|(?P<minus>(?<![^ \\[(])-(?=\\d))|(?P<dash>-(?=-))"
    f"|[^ -~{PDFLATEX_LETTERS}{re.escape(''.join(SPELT))}]+"
)


def escape(text: str) -> str:
    """Other scripts are set as they are by XeLaTeX and LuaLaTeX, and as code points by pdfLaTeX."""
    plain = "".join(" " if unicodedata.category(mark) == "Cc" else mark for mark in text)
    return _SPECIAL.sub(_replacement, " ".join(unicodedata.normalize("NFC", plain).split()))


def _replacement(match: re.Match[str]) -> str:
    if match["spelt"]:
        return SPELT[match[0]]
    if match["minus"] or match["dash"]:
        return "$-$" if match["minus"] else "-{}"
    points = " ".join(f"U+{ord(mark):04X}" for mark in match[0])
    return rf"\ifdefined\Umathchar{{}}{match[0]}\else({points})\fi{{}}"


def table_source(table: Table, label: str) -> str:
    """One float, or several for a long table, shrunk to the line's width if it is wider."""
    columns = table.columns()
    layout = "".join(
        "r" if column["numeric"] else "p{11cm}" if max(map(len, column["cells"]), default=0) > 80 else "l"
        for column in columns
    )
    head = " & ".join(escape(column["heading"]) for column in columns)
    rows = [
        " & ".join(map(escape, cells)) for cells in zip(*(column["cells"] for column in columns), strict=True)
    ]
    step = ROWS_PER_FLOAT // 8 if "p" in layout else ROWS_PER_FLOAT
    floats = []
    for start in range(0, max(len(rows), 1), step):
        caption = rf"\caption{{{escape(table.caption)}}}\label{{tab:{label}}}"
        lines = [
            r"\begin{table}[htbp]\centering\small",
            r"\addtocounter{table}{-1}\caption[]{Continued.}" if start else caption,
            rf"\sbox0{{\begin{{tabular}}{{{layout}}}",
            r"\toprule",
            rf"{head} \\",
            r"\midrule",
            *(rf"{row} \\" for row in rows[start : start + step]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi",
            r"\end{table}",
        ]
        floats.append("\n".join(lines))
    return "% Needs \\usepackage{booktabs,graphicx}\n" + "\n\\clearpage\n".join(floats) + "\n"


def document(title: str, tables: Iterable[str], figures: dict[str, str]) -> str:
    """A document of methods.tex, the tables by stem, and the figures by stem with their captions."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage{booktabs,graphicx}",
        r"\usepackage[a4paper,margin=2cm]{geometry}",
        r"\begin{document}",
        rf"\section*{{{escape(title)}}}",
        r"\input{methods.tex}",
        *(rf"\input{{{stem}.tex}}\clearpage" for stem in tables),
    ]
    for stem, caption in figures.items():
        lines += [
            r"\begin{figure}[htbp]\centering",
            rf"\includegraphics[width=\linewidth,height=0.8\textheight,keepaspectratio]{{{stem}.pdf}}",
            rf"\caption{{{escape(caption)}}}\label{{fig:{stem}}}",
            r"\end{figure}",
        ]
    return "\n".join([*lines, r"\end{document}", ""])
