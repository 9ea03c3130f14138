"""Seeded random histories of outputs, checked against a model that is only a dictionary."""

import itertools

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tests.lab.product import Secret

NAMES = ["host", "port", "token", "zone"]
# Each value with the text that a store must hold for it.
VALUES = [
    ("a", "a"),
    ("b é", "b é"),
    (7, "7"),
    (False, "false"),
    (["x", 1], '["x",1]'),
    ({"k": None}, '{"k":null}'),
]
values, prunes = st.sampled_from(VALUES), st.booleans()


class History(RuleBasedStateMachine):
    def __init__(self, target):
        super().__init__()
        self.target = target
        self.serials = itertools.count(1)
        self.outputs = {"anchor": VALUES[0]}  # never removed, since a prune from no outputs is refused
        self.declared_sensitive = set()
        self.stored = {}
        self.stored_sensitive = set()
        self.ever_sensitive = set()

    def used(self):
        return [name for name in NAMES if name in self.outputs]

    def unused(self):
        return [name for name in NAMES if name not in self.outputs]

    @precondition(unused)
    @rule(data=st.data(), value=values, prune=prunes)
    def add(self, data, value, prune):
        self.outputs[data.draw(st.sampled_from(self.unused()))] = value
        self.publish(prune)

    @rule(data=st.data(), value=values, prune=prunes)
    def change(self, data, value, prune):
        self.outputs[data.draw(st.sampled_from(sorted(self.outputs)))] = value
        self.publish(prune)

    @precondition(used)
    @rule(data=st.data(), prune=prunes)
    def remove(self, data, prune):
        del self.outputs[data.draw(st.sampled_from(self.used()))]
        self.publish(prune)

    @precondition(lambda self: self.used() and self.unused())
    @rule(data=st.data(), prune=prunes)
    def rename(self, data, prune):
        old, new = data.draw(st.sampled_from(self.used())), data.draw(st.sampled_from(self.unused()))
        self.outputs[new] = self.outputs.pop(old)
        self.publish(prune)

    @precondition(used)
    @rule(data=st.data(), prune=prunes)
    def turn_sensitive_or_back(self, data, prune):
        self.declared_sensitive ^= {data.draw(st.sampled_from(self.used()))}
        self.publish(prune)

    def publish(self, prune):
        wanted = {name: text for name, (_, text) in self.outputs.items()}
        sensitive = self.declared_sensitive & set(wanted)
        source = {
            name: Secret(value) if name in sensitive else value for name, (value, _) in self.outputs.items()
        }
        report = self.target.apply(source, *(["--prune"] if prune else []), serial=next(self.serials))

        expected = dict.fromkeys(self.stored, "delete" if prune else "orphaned")
        for name, text in wanted.items():
            rises = name in sensitive - self.stored_sensitive
            same = self.stored.get(name) == text and not rises
            expected[name] = "unchanged" if same else "update" if name in self.stored else "create"
        assert report.actions == expected

        self.stored = wanted if prune else {**self.stored, **wanted}
        assert self.target.held() == self.stored
        hidden = {name for name, change in report.changes.items() if change["sensitive"]} & set(self.stored)
        self.ever_sensitive |= sensitive
        # Whether an entry that returns after a delete is still sensitive depends on the store's soft delete.
        assert (self.stored_sensitive | sensitive) & set(self.stored) <= hidden <= self.ever_sensitive
        self.stored_sensitive = hidden
        if self.target.bundled and hidden:
            # A bundle has one mark for all its fields, those still to come included.
            self.stored_sensitive = self.ever_sensitive = {"anchor", *NAMES}


@pytest.mark.full_run_only("ssm-bundle", "secretsmanager", "vault1", "azure", "gcp-bundle")
def test_the_store_follows_any_history_of_outputs(target):
    numbers = itertools.count()
    budget = settings(
        max_examples=10 if target.url.startswith("file://") else 3,
        stateful_step_count=12,
        phases=[Phase.generate],
    )
    run_state_machine_as_test(lambda: History(target.at(f"{target.scope}{next(numbers)}")), settings=budget)
