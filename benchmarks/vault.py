"""200 outputs to a real Vault, against a `vault kv put` loop."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import Cost, Row, faster, measure, median, write_state
from tests.lab.front import Front, forward_to
from tests.lab.servers import vault_server

LOOP = "for n in $(seq 0 199); do vault kv put secret/$0/eks/output_$n value=value-$n || exit; done"


def run(folder: Path) -> Iterator[Row]:
    write_state(folder / "source.tfstate", 200)
    with vault_server(folder) as vault, Front(forward_to(vault.url)) as front:

        def ours(scope: str, address: str = vault.url) -> Cost:
            command = ("outpub", "apply", "source.tfstate", "--to", f"vault://secret/{scope}/eks")
            return measure(*command, cwd=folder, env=vault.env | {"VAULT_ADDR": address}, front=front)

        def peer(scope: str, address: str = vault.url) -> Cost:
            return measure(
                "sh", "-c", LOOP, scope, cwd=folder, env=vault.env | {"VAULT_ADDR": address}, front=front
            )

        # Timed straight against Vault; requests are counted in a run of their own.
        first = replace(
            median(lambda turn: ours(f"ours{turn}")), requests=ours("counted", front.url).requests
        )
        loop = replace(peer("peer"), requests=peer("counted-peer", front.url).requests)
        yield faster("200 outputs to Vault, first publish", first, "a `vault kv put` loop", loop)
        again = replace(median(lambda _: ours("ours0")), requests=ours("ours0", front.url).requests)
        yield Row("the same, nothing changed", again)
