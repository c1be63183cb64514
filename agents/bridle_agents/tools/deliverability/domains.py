"""A sending domain's DNS, held against the rules that Gmail, Yahoo and Outlook set for bulk senders."""

import asyncio
import re
from collections.abc import Sequence
from ipaddress import ip_address
from typing import Annotated

from pydantic import Field

from bridle import Run, ToolError, tool
from bridle_agents.tools.brevity import clip, some
from bridle_agents.tools.deliverability.dkim import read_dkim
from bridle_agents.tools.deliverability.dmarc import read_dmarc
from bridle_agents.tools.deliverability.names import domain_in
from bridle_agents.tools.deliverability.spf import Spf
from bridle_agents.tools.findings import Finding, worst_first
from bridle_infra.dns_lookups import Dns
from bridle_infra.outbound import is_public

Name = Annotated[str, Field(max_length=253)]

_KEY_NAME = re.compile(r"[\w-]{1,63}|((?:[\w-]{1,63}\.)+_domainkey)\.(.+)", re.ASCII)
_MX_CHECKED, _FINDINGS_SHOWN = 5, 20


# Whoever runs a domain's name servers sees what is looked up there, so each name counts as a fetch.
@tool(fetches=("domain", "dkim_names", "sending_ip"), max_calls=20)
async def check_sending_domain(
    run: Run,
    domain: Annotated[Name, "Of the From address."],
    dkim_names: Annotated[
        Sequence[Name], Field(max_length=5), "As SELECTOR._domainkey.DOMAIN, if known."
    ] = (),
    sending_ip: Annotated[Name | None, "To check its reverse DNS."] = None,
) -> dict[str, object]:
    """Check a domain's SPF, DKIM, DMARC and MX records against Gmail's and Yahoo's bulk sender rules."""
    dns, domain, spf = run.use(Dns), domain_in(domain), Spf()
    names = [_key_name(each, domain) for each in dkim_names]
    mx, mx_findings = await _read_mx(dns, domain)
    await spf.read(dns, domain)
    keys, dkim_findings = await read_dkim(dns, domain, names)
    dmarc, dmarc_findings = await read_dmarc(dns, domain)
    parts = {"spf": spf.findings, "dkim": dkim_findings, "dmarc": dmarc_findings, "mx": mx_findings}
    if sending_ip:
        parts["reverse_dns"] = await _read_pointer(dns, sending_ip)
    rules = {
        name: "fail" if any(each.severity == "error" for each in findings) else "pass"
        for name, findings in parts.items()
    }
    if rules["dkim"] == "pass" and not keys:
        rules["dkim"] = "unknown"
    return {
        "domain": domain,
        "ok": set(rules.values()) == {"pass"},
        "rules": rules,
        "findings": worst_first(dict.fromkeys(each for found in parts.values() for each in found))[
            :_FINDINGS_SHOWN
        ],
        "spf": {"record": clip(spf.record, 600), "lookups": spf.lookups} if spf.record else None,
        "dkim": keys,
        "dmarc": dmarc or None,
        "mx": mx[:_MX_CHECKED],
        "skipped": ["Alignment, TLS and one-click unsubscribe show only in a received mail's headers."],
    }


def _key_name(text: str, domain: str) -> str:
    if not (found := _KEY_NAME.fullmatch(text.strip().lower())):
        raise ToolError(f"{clip(text)!r} is not a DKIM key's name, such as s1._domainkey.{domain}.")
    return f"{found[1]}.{domain_in(found[2])}" if found[1] else f"{found[0]}._domainkey.{domain}"


async def _read_mx(dns: Dns, domain: str) -> tuple[list[str], list[Finding]]:
    records = sorted((record.split() for record in await dns.lookup(domain, "MX")), key=lambda r: int(r[0]))
    if not (hosts := [host.rstrip(".") for _, host in records if host != "."]):
        problem = f"{domain} {'declares that it takes no mail' if records else 'has no MX record'}"
        fix = "Add MX records, since receivers distrust a sender who cannot be answered."
        return [], [Finding("error" if records else "warning", f"{problem}, so replies bounce.", fix)]
    checked = hosts[:_MX_CHECKED]
    found = await asyncio.gather(*(has_address(dns, host) for host in checked))
    dead = [host for host, alive in zip(checked, found, strict=True) if not alive]
    problem = f"MX hosts have no address: {some(dead)}."
    return hosts, [Finding("error" if dead == hosts else "warning", problem, "Correct them.")] if dead else []


async def has_address(dns: Dns, host: str) -> bool:
    return bool(await dns.lookup(host, "A") or await dns.lookup(host, "AAAA"))


async def _read_pointer(dns: Dns, text: str) -> list[Finding]:
    try:
        address = ip_address(text.strip())
    except ValueError:
        address = None
    if address is None or not is_public(address):
        raise ToolError("`sending_ip` must be the public IP address that the mail leaves from.")
    names = await dns.lookup(address.reverse_pointer, "PTR")
    for name in names[:_MX_CHECKED]:
        if address in map(ip_address, await dns.lookup(name, "A" if address.version == 4 else "AAAA")):
            return []
    problem = f"is {some(names)}, which does not lead back to it" if names else "is missing"
    fix = "Have the address's owner set a PTR record, to a name that has this address."
    return [Finding("error", f"The reverse DNS of {address} {problem}.", fix)]
