"""Python that Numba lacks, spelled another way in the source where that changes nothing."""

import ast
import dis
import linecache
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType

from rlengine.interface.isolation import instructions

READ_IT_ALL = "list", "max", "min", "sorted", "sum", "tuple"


def respelled(code: CodeType) -> CodeType:
    """The code with lists for generators and `map`, and slices for `*_`, if it has its source."""
    marks = (op.opname == "UNPACK_EX" or op.argval == "map" for op in instructions(code))
    if not (any(marks) or any(inner.co_name == "<genexpr>" for inner in _nested(code))):
        return code
    with suppress(SyntaxError, ValueError):
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
        as_written = _namesake(tree, code)
        names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
        loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in READ_IT_ALL:
                node.args = list(map(_as_list, node.args))
            elif isinstance(node, ast.Assign) and "_" not in loaded:
                _drop_the_rest(node)
        if _operands(as_written) == _operands(code):  # the file may have changed since
            return _namesake(ast.fix_missing_locations(tree), code)
    return code


def _drop_the_rest(line: ast.Assign) -> None:
    """Turn `a, b, *_ = values` into `a, b = values[:2]`."""
    match line.targets:
        case [ast.Tuple(elts=[*wanted, ast.Starred(value=ast.Name(id="_"))]) as target]:
            target.elts = wanted
            first_few = ast.Slice(upper=ast.Constant(len(wanted)))
            line.value = ast.Subscript(line.value, first_few, ast.Load())


def _as_list(node: ast.expr) -> ast.expr:
    match node:
        case ast.GeneratorExp():
            return ast.copy_location(ast.ListComp(node.elt, node.generators), node)
        case ast.Call(func=ast.Name(id="map"), args=[ast.Name() as function, values]):
            each = ast.comprehension(ast.Name("each_", ast.Store()), values, [], 0)
            call = ast.Call(function, [ast.Name("each_", ast.Load())], [])
            return ast.copy_location(ast.ListComp(call, [each]), node)
    return node


def _nested(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _nested(inner)


def _namesake(tree: ast.Module, code: CodeType) -> CodeType:
    """The one function in the tree with this one's name and line, or else a `ValueError`."""
    place = code.co_name, code.co_firstlineno
    everything = _nested(compile(tree, code.co_filename, "exec"))
    (found,) = (other for other in everything if (other.co_name, other.co_firstlineno) == place)
    return found


def _operands(code: CodeType) -> list[object]:
    """The names, constants and operators. Instructions vary with what else is in the file."""
    steps = (op for op in instructions(code) if op.arg is not None and op.opcode not in dis.hasjrel)
    return [op.argval for op in steps if not isinstance(op.argval, CodeType)]
