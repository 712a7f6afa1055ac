import pytest

from villi.descriptors.registry import create, method_names, parse_recipe, parse_recipes, recipe_name
from villi.errors import VilliError


def test_the_groups():
    assert len(method_names("paper")) == 24
    assert set(method_names()) - set(method_names("all")) == {"dinov2", "dinov2-layers", "resnet50"}
    assert [recipe_name(recipe) for recipe in parse_recipes(["lbp", "paper"])].count("lbp") == 1
    assert len(parse_recipe("paper")) == 24


def test_parameters_are_typed_and_spelled_back():
    recipe = parse_recipe(" LBP: radius=2, colour=True + ltp:neighbours=8")
    assert recipe == (create("lbp", radius=2, colour=True), create("ltp"))
    assert recipe_name(recipe) == "lbp:radius=2,colour=true+ltp"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dtwct", "did you mean 'dtcwt'"),
        ("lbp:size=2", "no parameter 'size'; it takes radius"),
        ("lbp:radius", "cannot read 'radius'"),
        ("lbp:radius=far", "radius must be a number from 0.5 to 15, not 'far'"),
        ("lbp:radius=nan", "radius must be"),
        ("lbp:neighbours=33", "from 2 to 32"),
        ("lbp:neighbours=8.5", "a whole number"),
        ("lbp:colour=maybe", "true or false"),
        ("lbp+", "unknown method ''"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(VilliError, match=message):
        parse_recipe(text)
