"""Gives an expression's value. Whatever it calls known is what Terraform gives."""

import operator
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, TypeAlias

from outpub.model.links import UNKNOWN_PART
from outpub.sources.hcl import limits
from outpub.sources.hcl.conversion import unified, unordered_items
from outpub.sources.hcl.expressions import (
    TOO_DEEP,
    Choice,
    Expression,
    FunctionCall,
    Joined,
    Literal,
    Loop,
    Name,
    ObjectOf,
    Operation,
    Splat,
    Traversal,
    TupleOf,
)
from outpub.sources.hcl.functions import called
from outpub.sources.hcl.values import (
    OPAQUE,
    Deferred,
    Instances,
    InvalidError,
    Opaque,
    OpenObject,
    SetOf,
    SomeOf,
    Term,
    UnsureError,
    are_equal,
    is_known,
    is_settled,
    object_of,
    pairs_of,
    to_bool,
    to_integer,
    to_number,
    to_text,
)

Bound: TypeAlias = Mapping[str, Term]  # the names that `for`, `each`, `count` or a template's caller gives
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_LARGEST_NUMBER = 10**30


class Evaluator(ABC):
    """A subclass says what the names mean."""

    def __init__(self, budget: limits.Budget) -> None:
        self.budget = budget
        self.risks = 0  # how many steps might yet fail, for which `try` would go on to its next argument

    @abstractmethod
    def named(self, name: str) -> Term:
        """The value of a name that nothing binds, such as `var`."""

    def call(self, name: str, arguments: list[Term]) -> Term:
        return called(name, arguments, self.budget)

    def evaluate(self, expression: Expression, bound: Bound) -> Term:
        """Raises InvalidError and LimitError."""
        budget = self.budget
        budget.spend(1)
        if isinstance(expression, Literal):
            return expression.value
        if budget.depth >= limits.DEEPEST or expression is TOO_DEEP:
            raise limits.too_deep()
        budget.depth += 1
        try:
            value = _RULES[type(expression)](self, expression, bound)
        except UnsureError:
            value = OPAQUE
        finally:
            budget.depth -= 1
        if not (isinstance(expression, Name | Traversal) or is_settled(value)):
            self.risks += 1
        return value

    def _name(self, name: Name, bound: Bound) -> Term:
        return bound[name.name] if name.name in bound else self.named(name.name)

    def _traversal(self, traversal: Traversal, bound: Bound) -> Term:
        return self._stepped(self.evaluate(traversal.start, bound), traversal.steps, bound)

    def _stepped(self, value: Term, steps: Sequence[Expression | Splat], bound: Bound) -> Term:
        for step in steps:
            if isinstance(step, Splat):
                value = [self._stepped(item, step.steps, bound) for item in self._splatted(value)]
            else:
                self.risks += isinstance(value, Instances)
                value = _member(value, self.evaluate(step, bound))
        return value

    def _splatted(self, value: Term) -> list[Term]:
        if isinstance(value, Opaque) and not isinstance(value, Deferred):
            raise UnsureError
        items = value if isinstance(value, list) else [] if value is None else [value]
        self.budget.spend(len(items))
        return items

    def _function_call(self, call: FunctionCall, bound: Bound) -> Term:
        if call.name == "try":
            return self._first_valid(call.arguments, bound)
        if call.name == "can":
            try:
                return is_known(self._first_valid(call.arguments, bound)) or OPAQUE
            except InvalidError:
                return False
        arguments = [self.evaluate(argument, bound) for argument in call.arguments]
        if call.spreads_last:
            arguments += [item for _, item in pairs_of(arguments.pop())]
        return self.call(call.name, arguments)

    def _first_valid(self, choices: Sequence[Expression], bound: Bound) -> Term:
        for choice in choices:
            risks = self.risks
            try:
                value = self.evaluate(choice, bound)
            except InvalidError:
                continue
            self.budget.weigh(value)
            # What made a part of it unknown may yet fail.
            is_sure = isinstance(choice, Name | Traversal) or is_known(value)
            return value if is_sure and risks == self.risks else OPAQUE
        raise InvalidError

    def _operation(self, operation: Operation, bound: Bound) -> Term:
        if operation.operator in ("&&", "||"):
            return self._logic(operation, bound)
        values = [self.evaluate(operand, bound) for operand in operation.operands]
        if operation.operator == "!":
            return not to_bool(values[0])
        if operation.operator in ("==", "!="):
            self.budget.weigh(values)
            return are_equal(*values) == (operation.operator == "==")
        if len(values) == 1:
            return -to_number(values[0]) or OPAQUE  # Terraform has a negative zero
        if operation.operator in _COMPARISONS:
            return _COMPARISONS[operation.operator](*map(to_number, values))
        return _calculated(operation.operator, *map(to_integer, values))

    def _logic(self, operation: Operation, bound: Bound) -> Term:
        """One side can settle it. Whether an error on the other side counts depends on Terraform's version."""
        settling, sides = operation.operator == "||", list[bool | None]()
        for operand in operation.operands:
            try:
                sides.append(to_bool(self.evaluate(operand, bound)))
            except (UnsureError, InvalidError):
                sides.append(None)
        return settling if settling in sides else OPAQUE if None in sides else not settling

    def _choice(self, choice: Choice, bound: Bound) -> Term:
        branches = [choice.if_true, choice.if_false]
        condition = self.evaluate(choice.condition, bound)
        if not is_settled(condition):
            return _either(*(self._valid_or_unknown(branch, bound) for branch in branches))
        taken, left = branches if to_bool(condition) else reversed(branches)
        value = self.evaluate(taken, bound)
        if value is None or isinstance(value, Opaque):
            return value
        # The branch that is not taken has a say in the type.
        both = [value, self._valid_or_unknown(left, bound)]
        self.budget.weigh(both)
        return unified(both)[0]

    def _valid_or_unknown(self, expression: Expression, bound: Bound) -> Term:
        try:
            return self.evaluate(expression, bound)
        except InvalidError:
            return OPAQUE

    def _tuple(self, items: TupleOf, bound: Bound) -> Term:
        return [self.evaluate(item, bound) for item in items.items]

    def _object(self, members: ObjectOf, bound: Bound) -> Term:
        return object_of(
            (self.evaluate(key, bound), self.evaluate(value, bound)) for key, value in members.pairs
        )

    def _loop(self, loop: Loop, bound: Bound) -> Term:
        collection = self.evaluate(loop.collection, bound)
        is_open, is_some = isinstance(collection, OpenObject), isinstance(collection, SomeOf)
        turns = list(self._turns(loop, collection.inner if is_open or is_some else collection, bound))
        sure = [] if is_some else [inner for inner, is_sure in turns if is_sure]
        if not is_open and not is_some and len(sure) == len(turns):
            return self._collected(loop, sure, is_whole=True)
        if is_open or sure or (is_some and isinstance(collection.inner, list) and len(loop.names) > 1):
            return self._collected(loop, sure, is_whole=False)
        try:
            return SomeOf(self._collected(loop, [inner for inner, _ in turns], is_whole=not loop.groups))
        except InvalidError:  # perhaps in a turn that is not taken
            return OPAQUE

    def _collected(self, loop: Loop, turns: Sequence[Bound], *, is_whole: bool) -> Term:
        if loop.key is None:
            return [self.evaluate(loop.value, inner) for inner in turns] if is_whole else OPAQUE
        members: dict[str, Term] = {}
        for inner in turns:
            key, value = self.evaluate(loop.key, inner), self.evaluate(loop.value, inner)
            if not is_settled(key):
                is_whole = False
            elif loop.groups:
                members.setdefault(to_text(key), []).append(value)
            elif to_text(key) in members:
                raise InvalidError
            else:
                members[to_text(key)] = value
        return members if is_whole else OPAQUE if loop.groups else OpenObject(members)

    def _turns(self, loop: Loop, collection: Term, bound: Bound) -> Iterator[tuple[Bound, bool]]:
        """The names of each turn that the condition may let through, and whether it surely does."""
        if (items := unordered_items(collection)) and loop.key and not loop.groups:
            self.budget.weigh(items)
            collection = SetOf({repr(item): item for item in items}.values())
        if loop.condition and collection in ([], {}):
            # Terraform tries the condition once, even if there is no turn.
            self.evaluate(loop.condition, {**bound, **dict.fromkeys(loop.names, OPAQUE)})
        for key, item in pairs_of(collection):
            self.budget.spend(1 + len(bound) // 8)
            inner = {**bound, **dict(zip(reversed(loop.names), (item, key), strict=False))}
            condition = self.evaluate(loop.condition, inner) if loop.condition else True
            if not is_settled(condition) or to_bool(condition):
                yield inner, is_settled(condition)

    def _joined(self, template: Joined, bound: Bound) -> Term:
        parts = self.evaluate(template.parts, bound)
        texts = [to_text(part) for part in (parts if isinstance(parts, list) else [parts])]
        self.budget.spend_on_text(sum(map(len, texts)))
        return unicodedata.normalize("NFC", "".join(texts))


def _either(one: Term, other: Term) -> Term:
    """What can be said of a value that is one of these two."""
    if isinstance(one, str | bool) and type(one) is type(other) and one == other:
        return one
    if isinstance(one, str) and isinstance(other, str):
        shared = takewhile(lambda pair: pair[0] == pair[1] != "$", zip(one, other, strict=False))
        return "".join(character for character, _ in shared) + UNKNOWN_PART
    if isinstance(one, list | dict) and isinstance(other, list | dict) and bool(one) != bool(other):
        return SomeOf(one or other)
    return OPAQUE


def _member(value: Term, key: Term) -> Term:
    if isinstance(value, Opaque):
        return value.member(key)
    if isinstance(value, SetOf) or not isinstance(value, list | dict):
        raise InvalidError
    if not is_settled(key):
        return OPAQUE
    if isinstance(value, dict):
        if to_text(key) not in value:
            raise InvalidError
        return value[to_text(key)]
    if not 0 <= to_integer(key) < len(value):
        raise InvalidError
    return value[to_integer(key)]


def _calculated(sign: str, one: int, other: int) -> Term:
    """Only whole numbers are worked out, since Terraform rounds fractions in a way of its own."""
    if sign in _ARITHMETIC:
        result = _ARITHMETIC[sign](one, other)
    elif one < 0 or other <= 0 or (sign == "/" and one % other):
        return OPAQUE
    else:
        result = one // other if sign == "/" else one % other
    is_negative_zero = sign == "*" and result == 0 and min(one, other) < 0
    return OPAQUE if is_negative_zero or abs(result) >= _LARGEST_NUMBER else result


_RULES: dict[type, Callable[[Evaluator, Any, Bound], Term]] = {
    Name: Evaluator._name,
    Traversal: Evaluator._traversal,
    FunctionCall: Evaluator._function_call,
    Operation: Evaluator._operation,
    Choice: Evaluator._choice,
    TupleOf: Evaluator._tuple,
    ObjectOf: Evaluator._object,
    Loop: Evaluator._loop,
    Joined: Evaluator._joined,
}
