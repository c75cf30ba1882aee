"""The imports of the add-on and of the core are layered and acyclic. Type-only imports count."""

import ast
import re
import sys
from graphlib import TopologicalSorter

import pytest
from environment import ROOT

import dhik_core

LAYERS = {
    "dhik_addon": (
        *("blender", "data", "solving", "bake", "tools", "operators", "ui", "handlers", "cli"),
    ),
    "dhik_core": (
        *("status", "vectors", "validation", "kernels", "model", "solving"),
        *("chain", "hinge", "character", "key_reduction"),
    ),
}
"""A layer imports only itself and the earlier ones of its package."""
PYTHON_ONLY_KERNEL_MODULES = {"__init__", "cython_shim", "loader", "primitives"}
SOURCES = {
    path.relative_to(ROOT).with_suffix("").parts: path.read_text(encoding="utf-8")
    for path in ROOT.glob("dhik_*/**/*.py")
}


def list_modules(*prefix):
    return [module for module in SOURCES if module[: len(prefix)] == prefix]


def list_imports(module):
    """Return the absolute path, as a tuple, of each name that `module` imports."""
    imports = []
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = module[: -node.level] if getattr(node, "level", 0) else ()
            package += tuple(filter(None, (getattr(node, "module", None) or "").split(".")))
            imports += [(*package, *alias.name.split(".")) for alias in node.names]
    return imports


def list_imported_modules(module):
    """Return the modules of its own package that `module` imports."""
    paths = (path for path in list_imports(module) if path[0] == module[0])
    candidates = (
        (path, (*path, "__init__"), path[:-1], (*path[:-1], "__init__")) for path in paths
    )
    return [next(filter(SOURCES.__contains__, module_paths)) for module_paths in candidates]


def find_imported_layers(package, layer):
    return {
        imported_module[1]
        for module in list_modules(package, layer)
        for imported_module in list_imported_modules(module)
    }


def test_imports_have_no_cycle():
    graph = {module: list_imported_modules(module) for module in SOURCES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(SOURCES) > 50


@pytest.mark.parametrize(
    ("package", "layer"), [(package, layer) for package in LAYERS for layer in LAYERS[package]]
)
def test_layer_imports_no_later_layer(package, layer):
    layers = LAYERS[package]
    assert find_imported_layers(package, layer) <= set(layers[: layers.index(layer) + 1])


@pytest.mark.parametrize("package", LAYERS)
def test_every_module_is_in_a_layer(package):
    assert {module[1] for module in list_modules(package)} == {*LAYERS[package], "__init__"}


def test_kernels_import_only_status_from_core():
    assert find_imported_layers("dhik_core", "kernels") == {"kernels", "status"}


def test_core_imports_only_numpy_cython_and_standard_library():
    packages = {path[0] for module in list_modules("dhik_core") for path in list_imports(module)}
    assert packages - sys.stdlib_module_names == {"dhik_core", "numpy", "cython"}


def test_unit_includes_every_kernel_module_once():
    unit_source = (ROOT / "dhik_core" / "kernels" / "unit.pyx").read_text(encoding="utf-8")
    expected = [
        "/".join(module[2:])
        for module in list_modules("dhik_core", "kernels")
        if module[-1] not in PYTHON_ONLY_KERNEL_MODULES
    ]
    included = re.findall(r'^include "(.+)\.py"$', unit_source, re.MULTILINE)
    assert sorted(included) == sorted(expected)


def test_properties_module_is_a_leaf():
    assert not list_imported_modules(("dhik_addon", "data", "properties"))


def test_blender_layer_reads_no_dhik_property():
    for module in list_modules("dhik_addon", "blender"):
        nodes = ast.walk(ast.parse(SOURCES[module]))
        names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        assert not [name for name in names if name.startswith("dhik_")], module


def test_addon_imports_only_public_core_names_and_no_threading():
    imports = {path for module in list_modules("dhik_addon") for path in list_imports(module)}
    core_imports = {path[1:] for path in imports if path[0] == "dhik_core"}
    assert ("PoseSolver",) in core_imports
    assert core_imports <= {(name,) for name in dhik_core.__all__}
    assert not {path[0] for path in imports} & {"threading", "_thread"}
