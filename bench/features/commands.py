"""The `bridle` command, from its start to its exit."""

import gzip
from itertools import islice

from bench.features.lab import Case
from bench.features.made_up_logs import node_log
from tests.support.client import campaign
from tests.support.provider import Call


async def cases(lab):
    words, pending, lines = lab.size(50, 3000), lab.size(2, 200), lab.size(10_000, 1_000_000)

    async def chat():
        lab.provider.script(lab.prose.words(words))
        await lab.command("chat", "ads", "Write")()

    yield Case("`bridle chat`", "command", f"{words:,} words", chat)
    for at in range(pending):
        lab.provider.script(Call(("send_campaign_email", campaign(f"u{at}@example.com"))))
        await lab.tenant.run("email")
    for name in ("approvals", "keys", "tenants"):
        yield Case("Listing", "command", f"{pending} approvals", lab.command(name, "list"), name)

    folder = lab.server.log_path.parent
    plain, packed = folder / "one.log", folder / "two.log.gz"
    with plain.open("wb") as one, gzip.open(packed, "wb", compresslevel=1) as two:
        one.writelines(islice(node_log(0), lines // 2))
        two.writelines(islice(node_log(1), lines // 2))
    for option, value in (("--output", folder / "out.html"), ("--request", f"req_{101:017x}")):
        work = lab.command("logs", plain, packed, option, value)
        yield Case("`bridle logs`", "command", f"{lines:,} lines", work, option, once=True)
