"""Runs the Spack recipe on a stand-in for Spack, and checks its options against Meson's.

spack_recipe.py VERSION BUILD_FOLDER
"""

import itertools
import json
import runpy
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

from toolbox import ROOT

version, build = sys.argv[1:]
said = {name: [] for name in ("version", "variant", "depends_on", "license")}

directives = sys.modules["spack.package"] = ModuleType("spack.package")
for name, calls in said.items():
    setattr(directives, name, lambda text, calls=calls, **keys: calls.append((text, keys)))
sys.modules["spack_repo.builtin.build_systems.meson"] = SimpleNamespace(MesonPackage=object)


class Spec(set):
    satisfies = set.__contains__

    def __getitem__(self, package):
        return SimpleNamespace(prefix=f"/opt/{package}")


(path,) = (ROOT / "packaging/spack").rglob("package.py")
recipe = runpy.run_path(str(path))["Redop"]()
assert said["version"][0][0] == version and f"redop-{version}.tar" in recipe.url
variants = [name for name, _ in said["variant"]]
assert {"cuda", "mic"} <= set(variants)
assert all(keys.get("when", "+cuda")[1:] in variants for _, keys in said["depends_on"])

known = json.loads(Path(build, "meson-info/intro-buildoptions.json").read_text())
options = {option["name"]: option for option in known}
for choice in itertools.product("+~", repeat=len(variants)):
    recipe.spec = Spec(sign + name for sign, name in zip(choice, variants, strict=True))
    given = dict(argument.removeprefix("-D").split("=") for argument in recipe.meson_args())
    for name, value in given.items():
        assert value in options[name].get("choices", [value]), f"-D{name}={value}"
    for name in variants:
        assert given[name] == ("enabled" if f"+{name}" in recipe.spec else "disabled")
    assert given.get("toolkit") == ("/opt/cuda" if "+cuda" in recipe.spec else None)
