"""Writes docs/settings.md, the typed keywords of the API, and the examples' figures."""

import subprocess
import sys
import textwrap
from pathlib import Path

import fitgraph
from fitgraph.settings.definition import OF_THE_SOURCE, Settings
from fitgraph.settings.described import allowed_values, type_text
from fitgraph.settings.file import read_settings_file

DOCS = Path(__file__).parent
FIGURES = {
    "curve": ["ridge_degree", "fit"],
    "sales": ["residuals"],
    "digits": ["mlp_width", "mlp_map"],
    "pruning": ["tree_depth", "tree_map"],
    "boundaries": ["fit_by_family"],
    "learning": ["learning_curves"],
    "wide": ["ridge_features", "lasso_lambda"],
}
INTRODUCTION = """# Settings

Only the data and the target are needed; the other settings narrow or correct what a run does by itself.
A setting has one name as YAML key, keyword and flag: `test_size`, `--test-size`. Flags beat the file. In a flag,
a list is comma-separated and a mapping is inline YAML. A path in a file is relative to that file. An unknown
setting, or one that would do nothing, is an error.

```sh
fitgraph run example:diabetes --target progression --families '{ridge: {degree: [1, 2]}}' --rule one_se
```

This page is made from the settings model by `docs/generate.py`.

| setting | meaning | values | default |
|---|---|---|---|
"""
KEYWORDS_FILE = DOCS.parent / "fitgraph/api/keywords.py"
KEYWORDS = '''"""The settings as typed keywords, for editors. docs/generate.py makes this file from the model."""

from typing import Any, Literal, TypedDict

class SelectorKeywords(TypedDict, total=False):
{}
class SelectKeywords(SelectorKeywords, total=False):
{}'''


def settings_page():
    rows = []
    for name, field in Settings.model_fields.items():
        values = ", ".join(f"`{str(value).lower()}`" for value in allowed_values(Settings, name))
        default = "required" if field.is_required() else "" if field.default in (None, [], {}) else f"`{field.default}`"
        rows.append(f"| `{name}` | {field.description} | {values} | {default.lower()} |\n")
    return INTRODUCTION + "".join(rows)


def keywords_module():
    def entries(names):
        for name in names:
            meaning = textwrap.fill(Settings.model_fields[name].description, 108, subsequent_indent="    ")
            yield f'    {name}: {type_text(Settings, name)}\n    """{meaning}"""\n'

    of_select = [*OF_THE_SOURCE, "task", "test_size"]
    shared = [name for name in Settings.model_fields if name not in ("data", "target", "schedule", *of_select)]
    source = KEYWORDS.format("".join(entries(shared)), "".join(entries(of_select)))
    formatting = [sys.executable, "-m", "ruff", "format", "--stdin-filename", KEYWORDS_FILE]
    return subprocess.check_output(formatting, input=source, text=True)


def run_example(name, **changes):
    return fitgraph.select(**read_settings_file(DOCS.parent / "conf" / f"{name}.yaml") | changes)


if __name__ == "__main__":
    (DOCS / "settings.md").write_text(settings_page(), encoding="utf-8")
    KEYWORDS_FILE.write_text(keywords_module(), encoding="utf-8")
    for example, names in FIGURES.items() if "--no-figures" not in sys.argv else []:
        print(f"\n{example}\n{(result := run_example(example))}")
        for figure in names:
            (DOCS / f"figures/{example}-{figure}.png").write_bytes(result.figures.image(figure, "png"))
