import re
from functools import reduce
from pathlib import Path

import pytest

import riskweave
from riskweave.app.arguments import COMMANDS, build_parser
from riskweave.app.options import METHODS, option_of, parameters_of, split_arguments
from riskweave.flows.settings import Settings
from riskweave.tasks.fusion.methods import DETECTORS


def test_every_command_is_a_public_function_whose_help_gives_the_true_defaults():
    functions = {name.replace("_", "-") for name in riskweave.__all__ if name.islower()}
    assert set(COMMANDS) == functions - {"score-texts"} and list(DETECTORS) == METHODS
    checked = 0
    for function in COMMANDS.values():
        for option in map(option_of, parameters_of(function).values()):
            if option and option.setting:
                default = reduce(getattr, option.setting.split("."), Settings())
                if said := re.search(r"\((\w+)\)$", option.help):
                    assert said[1] == str(default), option.setting
                    checked += 1
    assert checked > 10


def test_an_option_and_its_keyword_change_the_same_setting():
    line = "influence d -k 3 --unweighted --model lt --labels l.csv --geocode"
    parsed = vars(build_parser().parse_args(line.split()))
    keywords = {"data": "d", "k": 3, "weighted": False, "model": "lt", "labels": Path("l.csv")}
    expected = {
        "influence.k": 3,
        "cascade.weighted": False,
        "cascade.model": "lt",
        "labels": "l.csv",
        "data.geocode": True,
    }
    for arguments in (parsed, keywords | {"options": {"geocode": True}}):
        assert split_arguments(riskweave.influence, arguments) == ([{}, expected], {"data": "d"})


def test_a_misspelt_keyword_is_refused(tmp_path):
    with pytest.raises(TypeError, match="sead"):
        riskweave.run(tmp_path, tmp_path / "out", sead=1)
