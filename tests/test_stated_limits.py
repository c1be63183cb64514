"""The docs state each limit once, with the number that the code enforces."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

DOCS = Path(__file__).parent.parent / "docs"
TEXT = " ".join(word for page in sorted(DOCS.rglob("*.md")) for word in page.read_text("utf-8").split())
PACKAGES = {"api": "bridle_services.api", "services": "bridle_services", "infra": "bridle_infra"}
PACKAGES |= {"layers": "bridle_middleware"}
UNITS = {"KiB": 10, "MiB": 20, "GiB": 30}

# Each is a piece of the docs, with the place of the number in braces.
STATEMENTS = """
`requests_per_minute` | {services.limits:_DEFAULTS/requests_per_minute}
`concurrent_runs` | {services.limits:_DEFAULTS/concurrent_runs}
`open_requests` | {services.limits:_DEFAULTS/open_requests}
{api.rates:MOST_OPEN_BYTES} MiB of bodies
Past {api.runs.accepting:MOST_QUEUED} waiting
headers | {services.http_connection:MOST_HEAD_BYTES} KiB
within {services.http_connection:PATIENCE_SECONDS} seconds, and one more
for each {services.http_connection:SLOWEST_BYTES_A_SECOND} KiB
open files to {services.server:_MOST_OPEN_FILES}
A JSON body | {api.route:Route.max_body_bytes} MiB
{api.shapes:MOST_INLINE_BYTES} MiB for a message
Its values | {api.json_bounds:MOST_VALUES}
nesting | {api.json_bounds:MOST_DEPTH} levels
An uploaded file | {api.upload:UploadRoute.max_body_bytes} MiB
A message | {api.shapes:MOST_CHARACTERS} characters
{api.runs.attachments:MOST_FILES} files, and {api.runs.content:MOST_IMAGES} images
images of {api.runs.content:MOST_IMAGE_BYTES} MiB
{api.protocols.history:MOST_MESSAGES} messages of {api.protocols.history:MOST_PARTS} parts
up to {api.protocols.history:_MOST_QUOTED} characters, goes in front
its text, of up to {api.runs.attachments:MOST_FILE_CHARACTERS} characters
`wait` | {api.runs.routes:LONGEST_WAIT_SECONDS} seconds
yet to read | {api.runs.accepting:MOST_UNREAD}
{infra.models.assembler:MAX_CHARACTERS} characters, and {infra.models.calls:MAX_CALLS} tool calls
An artifact | {infra.store.artifacts:MOST_BYTES} MiB
{api.saved:MOST_OF_A_KIND} of each |
not revoked | {infra.store.keys:MOST_KEYS}
12 hours | {api.tokens.routes:MOST_REVOKED}
shared with | {infra.store.shares:MOST_SHARES}
{infra.store.datasets:MOST_DATASETS} uploaded, and {infra.store.datasets:MOST_ATTACHED} attached
Audiences | {infra.store.audiences:MOST_AUDIENCES}
{infra.store.artifacts:MOST_ARTIFACTS}, of {infra.store.artifacts:MOST_BYTES_IN_ALL} GiB in all
up to {infra.connectors.mailing_list:MOST_MEMBERS} addresses
keeps {infra.connectors.mailing_list:MOST_FIELDS} fields of {infra.connectors.mailing_list:LONGEST_VALUE}
unpacks to over {infra.datasets.reading.files:MOST_UNPACKED_BYTES} MiB
{infra.datasets.reading.files:MOST_ROWS} lines, {infra.datasets.reading.layout:MOST_COLUMNS} columns
columns, {infra.datasets.reading.files:MOST_TABLES} tables
first {infra.datasets.reading.upload:MOST_SET_ASIDE} rows set aside are kept
join up to {infra.datasets.sources:_MOST_JOINED} tables
saves up to {infra.datasets.sql:MOST_ROWS} rows
for at most {infra.datasets.sql:SECONDS} s and
more than {infra.connectors.reports:MOST_ROWS} rows is refused
{infra.knowledge.intake:_MOST_FETCHED} MiB from a URL
{infra.knowledge.docx:_MOST_UNPACKED} MiB for each unpacked part
{infra.knowledge.reading:MOST_TEXT_BYTES} MiB of text, {infra.knowledge.reading:MOST_PASSAGES} passages
{infra.store.knowledge.documents:MOST_DOCUMENTS} documents and
documents and {infra.store.knowledge.documents:MOST_PASSAGES} passages
{api.knowledge.sitemaps:MOST_PAGES} pages, {infra.web.sitemaps:_MOST_FILES} files
{infra.store.snapshots:MOST_SNAPSHOTS} snapshots and crawls, and {infra.store.snapshots:MOST_BYTES} MiB
{infra.connectors.mcp.session:_MOST_TOOLS} listed
{api.mcp.routes:_MOST_FOR_A_TENANT} for a tenant; {api.mcp.routes:_MOST_FOR_AN_AGENT} for an agent
A result | cut at {infra.connectors.mcp.session:_LONGEST_RESULT} characters
A schema has at most {layers.structured_output.schema:MOST_BYTES} bytes
{layers.structured_output.schema:MOST_VALUES} values and {layers.structured_output.schema:MOST_DEPTH} levels
`model_calls={layers:CallLimits.model_calls}`, `tool_calls={layers:CallLimits.tool_calls}`
More than {api.usage.sums:MOST_GROUPS} groups
"""


def written(found):
    package, place, key, unit = found.groups()
    value = resolve_name(PACKAGES[package] + place)
    return f"{(value[key] if key else value) >> UNITS.get(unit, 0):,}"


@pytest.mark.parametrize("statement", STATEMENTS.strip().splitlines())
def test_a_limit_is_stated_once_and_truly(statement):
    words = re.sub(r"{(\w+)([\w.:]+)(?:/(\w+))?}(?= ?(\w*))", written, statement)

    assert len(re.findall(rf"(?<![\d,]){re.escape(words)}(?!,?\d)", TEXT)) == 1, words
