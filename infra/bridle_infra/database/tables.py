"""The tables of tenants, threads and runs. Other subjects have a `*_tables` module each."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    text,
)

from bridle_infra.database.columns import Id, Json, Money, Timestamp
from bridle_infra.database.schema import key, metadata, partial, required, sealed

# A query uses a partial index only if it repeats the predicate with literals, not parameters.
ACTIVE = text("runs.ended_at IS NULL")
UNATTENDED = text("runs.status IN ('queued', 'running')")
# Given a plain comparison, SQLite would plan each statement with a status anew, to see if this index fits.
PAUSED = text("coalesce(runs.status = 'paused', false)")
IS_CHILD = text("runs.parent_id IS NOT NULL")
AT_THE_TOP = text("threads.parent_id IS NULL")
HAS_ROOT = text("threads.root_id IS NOT NULL")
UNINDEXED = text("threads.indexed IS FALSE")
PENDING = text("waits.status = 'pending'")
# These two are worded so as not to imply PENDING, or a sweep might read all of that large index.
TIMED = text("waits.due_at IS NOT NULL AND coalesce(waits.status = 'pending', false)")
FOR_CHILD = text("waits.child_id IS NOT NULL AND coalesce(waits.status = 'pending', false)")
UNDELIVERED = text("notices.status = 'pending'")
UNKNOWN = text("effects.status = 'outcome_unknown'")


installation = Table("installation", metadata, key("name"), required("value", Text))

tenants = Table(
    "tenants",
    metadata,
    key("id"),
    required("name", Text),
    Column("external_id", Text),
    required("metadata", Json),
    required("limits", Json),
    required("suspended", Boolean),
    required("revision", Integer),  # Rises with every change of settings, and keys every cache.
    required("created_at", Timestamp),
    Column("erased_at", Timestamp),  # The row stays, with nothing but its id, so that the id is never reused.
    Column("moved_at", Timestamp),  # From then on nothing happens for it here.
    Column("moved_to", Text),  # The id of the installation that may take it over.
    Column("forward_url", Text),  # Where its unsubscribe links lead on to.
    Column("restored_at", Timestamp),  # When its data last went back to an earlier state.
    Index("tenants_by_external_id", "external_id", unique=True),
    partial("tenants_forwarding", "forward_url", where=text("tenants.forward_url IS NOT NULL")),
)

api_keys = Table(
    "api_keys",
    metadata,
    key("tenant_id"),
    key("id"),
    required("hash", Id),
    required("hint", Text),
    required("role", Text),
    Column("name", Text),
    Column("user", Text),
    required("issued_by", Text),
    required("created_at", Timestamp),
    Column("revoked_at", Timestamp),
    ForeignKeyConstraint(["tenant_id"], ["tenants.id"]),
    Index("api_keys_by_hash", "hash", unique=True),
)

settings = Table(
    "settings",
    metadata,
    key("tenant_id"),
    key("kind"),
    key("name"),
    required("body", Json),
    sealed("sealed_secrets", "{kind}/{name}", nullable=True),
    required("created_at", Timestamp),
    required("updated_at", Timestamp),
    ForeignKeyConstraint(["tenant_id"], ["tenants.id"]),
)

# One row a tenant, which is where its nodes agree on how much of each limit is used.
meters = Table(
    "meters",
    metadata,
    key("tenant_id"),
    required("minute", BigInteger),
    required("requests", BigInteger),
    required("day", Id),
    required("day_cost", Money),
    required("day_tokens", BigInteger),
    required("month", Id),
    required("month_cost", Money),
    required("month_tokens", BigInteger),
    ForeignKeyConstraint(["tenant_id"], ["tenants.id"]),
)

schedules = Table(
    "schedules",
    metadata,
    key("tenant_id"),
    key("name"),
    required("agent", Text),
    required("input", Text),
    Column("model", Text),
    required("cron", Text),
    required("time_zone", Text),
    required("saved_by", Text),
    Column("next_at", Timestamp),  # Null while it is switched off.
    Column("last_run_id", Id),
    required("created_at", Timestamp),
    required("updated_at", Timestamp),
    ForeignKeyConstraint(["tenant_id"], ["tenants.id"]),
    Index("schedules_by_time", "next_at"),
)

# The tables below are written at every step. They have no foreign keys, which would lock the parent row
# each time. Instead each row is written in one statement with a guard on its parent.
# Their other indexes start with the tenant only if lists need that. Until it has statistics, PostgreSQL takes
# such an index for as good as the key, and finds a row by reading all of the tenant's.

threads = Table(
    "threads",
    metadata,
    key("tenant_id"),
    key("id"),
    required("user", Text),
    required("metadata", Json),
    required("agent", Text),  # The one that last had it.
    Column("parent_id", Id),  # For a subagent's thread, the thread that started it.
    Column("root_id", Id),  # For a subagent's thread, the one at the top, which decides who sees it.
    Column("branched_from", Id),
    Column("title", Text),
    required("archived", Boolean),
    required("context_seq", Integer),  # Loading starts here: a summary stands for everything before.
    required("activity", Id),  # An id made at its latest message, so that lists sort and page by it.
    required("indexed_seq", Integer),
    required("indexed", Boolean),
    required("created_at", Timestamp),
    required("active_at", Timestamp),
    Column("deleted_at", Timestamp),  # The row stays, for the audit trail.
    Column("erased_at", Timestamp),  # Its trail has lost its content too.
    partial("threads_by_activity", "tenant_id", "activity", where=AT_THE_TOP),
    Index("threads_by_user", "user", "tenant_id"),
    partial("threads_by_root", "tenant_id", "root_id", where=HAS_ROOT),
    partial("threads_unindexed", "tenant_id", "activity", where=UNINDEXED),
)

runs = Table(
    "runs",
    metadata,
    key("tenant_id"),
    key("id"),
    required("thread_id", Id),
    required("agent", Text),
    Column("model", Text),
    required("user", Text),
    required("started_by", Text),
    required("metadata", Json),
    Column("output_schema", Text),  # Text, since jsonb would reorder its properties.
    Column("parent_id", Id),
    Column("approval_id", Id),  # For a continuation, its parent's approval of the call that it carries on.
    required("depth", Integer),
    required("request_id", Id),
    Column("cause_request_id", Text),  # The latest decision or cancel, if there was one.
    Column("traceparent", Text),  # The parent of its spans.
    required("status", Text),
    Column("queued_at", Timestamp),  # When it last went back into the queue.
    Column("finish_reason", Text),
    Column("error", Json),
    Column("first_seq", Integer),
    Column("last_seq", Integer),
    Column("output_seq", Integer),
    required("deliveries", Integer),  # How many things its inbox has ever received.
    required("held", Boolean),
    required("cancel_requested", Boolean),
    required("has_effects", Boolean),
    required("has_children", Boolean),
    required("has_artifacts", Boolean),
    required("input_tokens", BigInteger),
    required("cached_tokens", BigInteger),
    required("output_tokens", BigInteger),
    Column("cost", Money),  # Null once any call's price is unknown.
    required("estimated", Boolean),
    Column("slot", Integer),  # A number below the tenant's limit of concurrent runs, held while it runs.
    Column("node", Id),
    required("fence", Integer),
    Column("lease_until", BigInteger),
    required("recoveries", Integer),  # Takeovers since the run last made progress.
    required("created_at", Timestamp),
    Column("ended_at", Timestamp),
    Column("deleted_at", Timestamp),  # With its thread. The row stays, for billing and the ledger.
    Index("runs_by_thread", "thread_id", "tenant_id"),
    partial("one_active_run_per_thread", "tenant_id", "thread_id", where=ACTIVE, unique=True),
    partial("one_run_per_slot", "tenant_id", "slot", where=UNATTENDED, unique=True),
    partial("runs_paused", "tenant_id", "id", where=PAUSED),
    partial("runs_by_parent", "tenant_id", "parent_id", where=IS_CHILD),
    Index("runs_by_request", "request_id", "tenant_id"),
)

journal = Table(
    "journal",
    metadata,
    key("tenant_id"),
    key("thread_id"),
    key("seq", Integer),
    required("run_id", Id),
    required("kind", Text),
    Column("call_id", Text),  # Of a tool's result, so that the audit trail can join it to its approval.
    Column("request_id", Text),  # Null where it is the request that started the run.
    required("created_at", Timestamp),
    Column("steps", LargeBinary),  # Those that its commit finished, if it is the last line of one.
    required("body", Text),
)

inbox = Table(
    "inbox",
    metadata,
    key("tenant_id"),
    key("run_id"),
    key("id"),
    required("kind", Text),
    sealed("sealed_item", "inbox/{run_id}"),
    required("request_id", Text),
)

waits = Table(
    "waits",
    metadata,
    key("tenant_id"),
    key("id"),
    required("run_id", Id),
    required("thread_id", Id),
    required("seq", Integer),  # The journal entry that holds the question.
    required("agent", Text),  # As they were then, since a run may be handed off, and others may join it.
    required("user", Text),
    required("type", Text),
    Column("tool", Text),
    Column("call_id", Text),
    Column("child_id", Id),
    required("status", Text),
    Column("answer", Text),
    Column("decided_by", Text),
    Column("decided_at", Timestamp),
    Column("decision_request_id", Text),
    Column("decision_token", Text),  # So that a repeat after a crash knows the decision as its own.
    Column("expires_at", Timestamp),  # A wait for a child has neither of these.
    Column("due_at", Timestamp),  # The time of its reminder, and after that of its expiry.
    required("created_at", Timestamp),
    Index("waits_by_thread", "thread_id", "tenant_id"),
    Index("waits_by_run", "run_id", "tenant_id"),
    Index("waits_by_tool", "tool", "status", "tenant_id", "id"),
    partial("waits_pending", "tenant_id", "id", where=PENDING),
    partial("waits_for_children", "tenant_id", "child_id", where=FOR_CHILD),
    partial("waits_by_time", "due_at", where=TIMED),
)

effects = Table(
    "effects",
    metadata,
    key("tenant_id"),
    key("id"),
    required("run_id", Id),
    required("step", Id),
    required("key", Id),
    Column("tool", Text),
    required("status", Text),  # An intent is stored as outcome_unknown, which is true until it is settled.
    Column("result", Text),
    Column("detail", Text),
    required("retryable", Boolean),
    required("fence", Integer),
    required("request_id", Text),
    required("created_at", Timestamp),
    Column("settled_at", Timestamp),
    Column("resolution", Json),  # What a person found out about an unknown outcome.
    Index("one_effect_per_key", "tenant_id", "run_id", "step", "key", unique=True),
    partial("effects_unknown", "tenant_id", "id", where=UNKNOWN),
)

model_calls = Table(
    "model_calls",
    metadata,
    key("tenant_id"),
    key("run_id"),  # Empty for a call outside any run.
    key("id"),
    Column("agent", Text),  # Both are kept here, since a call may outlast its run, or have none.
    Column("user", Text),
    Column("step_started_us", BigInteger),  # It names the step, if there was one.
    required("model", Text),
    required("purpose", Text),
    required("platform", Boolean),
    required("repeated", Boolean),  # Its step had already tried a model.
    required("input_tokens", BigInteger),
    required("cached_tokens", BigInteger),
    required("output_tokens", BigInteger),
    required("tokens_saved", Integer),
    Column("cost", Money),
    required("estimated", Boolean),
    required("duration_ms", Integer),
    Column("first_token_ms", Integer),
    Column("error", Text),
    required("created_at", Timestamp),
    Index("model_calls_by_time", "tenant_id", "created_at"),
)

artifacts = Table(
    "artifacts",
    metadata,
    key("tenant_id"),
    key("id"),
    required("thread_id", Id),  # These two are empty if a tool was called with no model.
    required("run_id", Id),
    Column("user", Text),  # Who called the tool, if there was no model.
    required("name", Text),
    required("version", Integer),
    required("media_type", Text),
    required("size", Integer),
    required("digest", Text),
    required("created_at", Timestamp),
    required("content", LargeBinary),
    Index("one_artifact_per_version", "tenant_id", "thread_id", "name", "version", unique=True),
    Index("artifacts_by_run", "tenant_id", "run_id", "size"),  # With the size, the quota reads no file.
)

# The outbox. A row points at the journal entry that it announces, and is committed with it.
notices = Table(
    "notices",
    metadata,
    key("tenant_id"),
    key("id"),
    required("channel_kind", Text),
    required("channel", Text),
    required("event", Text),
    required("run_id", Id),
    required("seq", Integer),
    required("status", Text),
    required("tries", Integer),  # Since it was last queued. `attempts` is the whole log.
    required("attempts", Json),
    required("due_at", Timestamp),
    required("created_at", Timestamp),
    partial("notices_by_time", "due_at", where=UNDELIVERED),
)

# Where a message that may be sent again went, committed with the message.
receipts = Table(
    "receipts",
    metadata,
    key("tenant_id"),
    key("token"),
    required("run_id", Id),
    required("joined", Boolean),
)

idempotency = Table(
    "idempotency",
    metadata,
    key("tenant_id"),  # Empty for the admin's own calls.
    key("caller"),
    key("key"),
    required("fingerprint", Text),
    required("token", Text),
    sealed("sealed_secret", "reply/{caller}/{key}"),
    required("locked_until", Timestamp),
    Column("status", Integer),
    sealed("sealed_reply", "reply/{caller}/{key}", nullable=True),
    required("expires_at", Timestamp),
    Index("idempotency_by_expiry", "expires_at"),
)
