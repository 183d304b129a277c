"""Small changes to a piece of code, one at a time."""

import ast
import copy
import random

ARITHMETIC = ast.Add, ast.Sub, ast.Mult, ast.Div
COMPARISONS = ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq
RELATIVES = [
    ("max", "min", "sum", "mean"),
    ("argmax", "argmin", "max"),
    ("std", "var"),
    ("prod", "sum"),
    ("zeros", "ones"),
]
OTHER_NAMES = 2  # tried in each place


def mutants(code):
    """Each changed version of the code, by a description that says where and how it differs."""
    tree = ast.parse(code)
    rng = random.Random(0)
    names = {x.arg for x in ast.walk(tree) if isinstance(x, ast.arg)}
    stored = (x for x in ast.walk(tree) if isinstance(x, ast.Name) and type(x.ctx) is ast.Store)
    names = sorted((names | {x.id for x in stored}) - {"_", "self"})
    original = ast.unparse(tree)
    seen = {original}
    found = {}
    for parent in list(ast.walk(tree)):
        for holder, key in _slots(parent):
            node = holder[key]
            for other in _changes(node, names, rng):
                holder[key] = other
                source = ast.unparse(tree)
                holder[key] = node
                if source not in seen and _compiles(source):
                    seen.add(source)
                    found[_difference(original, source)] = source
    return found


def _slots(parent):
    for field, value in ast.iter_fields(parent):
        if isinstance(value, ast.AST):
            yield vars(parent), field
        elif isinstance(value, list):
            yield from ((value, i) for i, x in enumerate(value) if isinstance(x, ast.AST))


def _compiles(source):
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def _difference(original, source):
    before = original.splitlines()
    after = source.splitlines()
    line = next(i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b)
    return f"{line + 1}: {after[line].strip()}"


def _with(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _swaps(items):
    for i in range(len(items) - 1):
        yield [*items[:i], items[i + 1], items[i], *items[i + 2 :]]


def _relatives(name):
    return [x for family in RELATIVES if name in family[:2] for x in family if x != name]


def _changes(node, names, rng):
    match node:
        case ast.BinOp(left, op, right):
            yield from (_with(node, op=kind()) for kind in ARITHMETIC)
            yield from (left, right)
            if not isinstance(op, ast.Add | ast.Mult):
                yield _with(node, left=right, right=left)
        case ast.BoolOp(op, values):
            yield _with(node, op=ast.And() if isinstance(op, ast.Or) else ast.Or())
            yield from values
        case ast.UnaryOp(_, operand):
            yield operand
        case ast.Compare():
            yield from (_with(node, ops=[kind()]) for kind in COMPARISONS)
        case ast.IfExp(_, body, orelse):
            yield from (body, orelse, _with(node, body=orelse, orelse=body))
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield from (ast.parse(f"({value + by})", mode="eval").body for by in (-1, 1))
        case ast.Constant(float(value)):
            yield from (ast.Constant(value / 2), ast.Constant(1 - value))
        case ast.Name(name, ast.Load()):
            others = [x for x in names if x != name] if name in names else []
            others = rng.sample(others, min(OTHER_NAMES, len(others)))
            yield from (_with(node, id=other) for other in others + _relatives(name))
        case ast.Attribute(_, name):
            yield from (_with(node, attr=other) for other in _relatives(name))
        case ast.Call(function, args, keywords):
            yield from (_with(node, args=swapped) for swapped in _swaps(args))
            if keywords:
                yield _with(node, keywords=[])
            if len(args) == 1:
                yield args[0]
            if isinstance(function, ast.Attribute) and not args:
                yield function.value
        case ast.Tuple(items):
            yield from (_with(node, elts=swapped) for swapped in _swaps(items))
        case ast.Subscript(value, index, ast.Load()):
            yield value
            if isinstance(index, ast.Name):
                yield _with(node, slice=ast.Constant(0))
                yield _with(node, slice=ast.BinOp(index, ast.Sub(), ast.Constant(1)))
        case ast.Slice(lower, upper):
            yield from (_with(node, lower=None), _with(node, upper=None))
            yield _with(node, lower=upper, upper=lower)
        case ast.AugAssign(target, _, value):
            yield from (_with(node, op=kind()) for kind in ARITHMETIC)
            yield ast.copy_location(ast.Assign([target], value), node)
        case ast.If(test) | ast.While(test):
            yield _with(node, test=ast.UnaryOp(ast.Not(), test))
            yield _with(node, test=ast.Constant(True))
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.If | ast.Return):
        yield ast.Pass()
