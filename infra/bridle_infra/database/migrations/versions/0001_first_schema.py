"""The first schema. It declares everything afresh, since the tables' modules change with later releases."""

from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, BIT, JSONB

revision = "0001"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
JSON = sa.JSON().with_variant(JSONB(), "postgresql")
TIME = sa.DateTime(timezone=True)
SKETCH = sa.LargeBinary().with_variant(BIT(varying=True), "postgresql")
VECTOR = sa.LargeBinary().with_variant(ARRAY(sa.REAL), "postgresql")

SQLITE_SEARCH = [
    # It is the index's row id, which all tenants share.
    "CREATE UNIQUE INDEX knowledge_index_numbers ON knowledge_passages (number)",
    """CREATE VIRTUAL TABLE knowledge_index
    USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)""",
    "CREATE VIRTUAL TABLE knowledge_index_terms USING fts5vocab(knowledge_index, row)",
    """CREATE TRIGGER knowledge_index_add AFTER INSERT ON knowledge_passages BEGIN
        INSERT INTO knowledge_index (rowid, terms) VALUES (new.number, new.terms);
    END""",
    """CREATE TRIGGER knowledge_index_remove AFTER DELETE ON knowledge_passages BEGIN
        INSERT INTO knowledge_index (knowledge_index, rowid, terms) VALUES ('delete', old.number, old.terms);
    END""",
]

LEXEMES = "array_to_tsvector(string_to_array(rtrim(terms), ' '))"
POSTGRES_SEARCH = [
    # A search reads thousands of rows, so they stay whole and uncompressed where they fit a page.
    "ALTER TABLE knowledge_passages SET (toast_tuple_target = 8160)",
    "ALTER TABLE knowledge_vectors ALTER vector SET STORAGE EXTERNAL",
    # Sketches are read from their index alone, but only those that a vacuum has seen.
    "ALTER TABLE knowledge_vectors SET (autovacuum_vacuum_insert_scale_factor = 0.01)",
    # Every search reads all of the pending list, which by default grows to 4 MB.
    f"""CREATE INDEX knowledge_index ON knowledge_passages USING gin ({LEXEMES})
    WITH (gin_pending_list_limit = 512)""",
    # Under a limit the planner would rather scan the table, and parse every tenant's passages on the way.
    f"""CREATE FUNCTION knowledge_matches(wanted tsquery, most integer, left_out text[])
    RETURNS TABLE (tenant_id text, number bigint, terms text)
    LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
        SELECT tenant_id, number, terms FROM knowledge_passages
        WHERE {LEXEMES} @@ wanted AND edition <> ALL (left_out) LIMIT most
    $$""",
    """CREATE TABLE knowledge_index_terms (
        tenant_id text COLLATE "C", term text COLLATE "C", passages integer NOT NULL,
        PRIMARY KEY (tenant_id, term)
    ) WITH (fillfactor = 70)""",
    # In order, so that two uploads cannot deadlock.
    f"""CREATE FUNCTION knowledge_count_terms() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO knowledge_index_terms AS known
        SELECT tenant_id, term COLLATE "C", count(*) * TG_ARGV[0]::integer
        FROM changed, unnest(tsvector_to_array({LEXEMES})) term GROUP BY 1, 2 ORDER BY 1, 2
        ON CONFLICT (tenant_id, term) DO UPDATE SET passages = known.passages + excluded.passages;
        IF TG_OP = 'DELETE' THEN
            DELETE FROM knowledge_index_terms
            WHERE tenant_id = (SELECT tenant_id FROM changed LIMIT 1) AND passages = 0
            AND term = ANY (ARRAY(SELECT DISTINCT unnest(string_to_array(terms, ' ')) FROM changed));
        END IF;
        RETURN NULL;
    END $$""",
    """CREATE TRIGGER knowledge_index_add AFTER INSERT ON knowledge_passages
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION knowledge_count_terms('1')""",
    """CREATE TRIGGER knowledge_index_remove AFTER DELETE ON knowledge_passages
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION knowledge_count_terms('-1')""",
]


def required(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False, autoincrement=False)


def index(name: str, table: str, *columns: str, where: str | None = None, unique: bool = False) -> None:
    predicate = sa.text(where) if where else None
    op.create_index(name, table, columns, unique=unique, postgresql_where=predicate, sqlite_where=predicate)


def upgrade() -> None:
    op.create_table(
        "tenants",
        required("id", ID),
        required("name", sa.Text),
        sa.Column("external_id", sa.Text),
        required("metadata", JSON),
        required("limits", JSON),
        required("suspended", sa.Boolean),
        required("revision", sa.Integer),
        required("created_at", TIME),
        sa.Column("erased_at", TIME),
        sa.Column("moved_at", TIME),
        sa.Column("moved_to", sa.Text),
        sa.Column("forward_url", sa.Text),
        sa.Column("restored_at", TIME),
        sa.PrimaryKeyConstraint("id", name="tenants_key"),
    )
    index("tenants_by_external_id", "tenants", "external_id", unique=True)
    index("tenants_forwarding", "tenants", "forward_url", where="forward_url IS NOT NULL")
    op.create_table(
        "ad_spend",
        required("tenant_id", ID),
        required("currency", ID),
        required("version", sa.BigInteger),
        required("book", JSON),
        sa.PrimaryKeyConstraint("tenant_id", "currency", name="ad_spend_key"),
    )
    op.create_table(
        "api_keys",
        required("tenant_id", ID),
        required("id", ID),
        required("hash", ID),
        required("hint", sa.Text),
        required("role", sa.Text),
        sa.Column("name", sa.Text),
        sa.Column("user", sa.Text),
        required("issued_by", sa.Text),
        required("created_at", TIME),
        sa.Column("revoked_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="api_keys_key"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="api_keys_in_tenants"),
    )
    index("api_keys_by_hash", "api_keys", "hash", unique=True)
    op.create_table(
        "artifacts",
        required("tenant_id", ID),
        required("id", ID),
        required("thread_id", ID),
        required("run_id", ID),
        sa.Column("user", sa.Text),
        required("name", sa.Text),
        required("version", sa.Integer),
        required("media_type", sa.Text),
        required("size", sa.Integer),
        required("digest", sa.Text),
        required("created_at", TIME),
        required("content", sa.LargeBinary),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="artifacts_key"),
    )
    index("artifacts_by_run", "artifacts", "tenant_id", "run_id", "size")
    index("one_artifact_per_version", "artifacts", "tenant_id", "thread_id", "name", "version", unique=True)
    op.create_table(
        "audience_members",
        required("tenant_id", ID),
        required("audience_id", ID),
        required("address_id", ID),
        required("entry", sa.Text),
        sa.PrimaryKeyConstraint("tenant_id", "audience_id", "address_id", name="audience_members_key"),
    )
    op.create_table(
        "audiences",
        required("tenant_id", ID),
        required("id", ID),
        required("name", sa.Text),
        required("source", sa.Text),
        required("fields", JSON),
        required("size", sa.Integer),
        required("complete", sa.Boolean),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="audiences_key"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="audiences_in_tenants"),
    )
    op.create_table(
        "datasets",
        required("tenant_id", ID),
        required("id", ID),
        required("thread_id", ID),
        required("name", sa.Text),
        required("filename", sa.Text),
        required("size", sa.Integer),
        required("rows_set_aside", sa.Integer),
        required("created_at", TIME),
        required("parts", JSON),
        required("set_aside", JSON),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="datasets_key"),
    )
    index("one_dataset_per_name", "datasets", "tenant_id", "name", unique=True)
    op.create_table(
        "dataset_parts",
        required("tenant_id", ID),
        required("dataset_id", ID),
        required("name", ID),
        required("parquet", sa.LargeBinary),
        sa.PrimaryKeyConstraint("tenant_id", "dataset_id", "name", name="dataset_parts_key"),
        sa.ForeignKeyConstraint(
            ["tenant_id", "dataset_id"],
            ["datasets.tenant_id", "datasets.id"],
            name="dataset_parts_in_datasets",
            ondelete="CASCADE",
        ),
    )
    op.create_table(
        "effects",
        required("tenant_id", ID),
        required("id", ID),
        required("run_id", ID),
        required("step", ID),
        required("key", ID),
        sa.Column("tool", sa.Text),
        required("status", sa.Text),
        sa.Column("result", sa.Text),
        sa.Column("detail", sa.Text),
        required("retryable", sa.Boolean),
        required("fence", sa.Integer),
        required("request_id", sa.Text),
        required("created_at", TIME),
        sa.Column("settled_at", TIME),
        sa.Column("resolution", JSON),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="effects_key"),
    )
    index("effects_unknown", "effects", "tenant_id", "id", where="status = 'outcome_unknown'")
    index("one_effect_per_key", "effects", "tenant_id", "run_id", "step", "key", unique=True)
    op.create_table(
        "erasures",
        required("tenant_id", ID),
        required("id", ID),
        required("kind", sa.Text),
        sa.Column("thread_id", ID),
        sa.Column("encrypted_person", sa.Text),
        required("status", sa.Text),
        required("progress", JSON),
        required("requested_by", sa.Text),
        required("request_id", sa.Text),
        sa.Column("holder", sa.Text),
        sa.Column("due_at", TIME),
        required("created_at", TIME),
        sa.Column("ended_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="erasures_key"),
    )
    index("erasures_by_time", "erasures", "due_at", where="due_at IS NOT NULL")
    index("one_erasure_in_hand", "erasures", "tenant_id", where="holder IS NOT NULL", unique=True)
    op.create_table(
        "feedback",
        required("tenant_id", ID),
        required("id", ID),
        required("thread_id", ID),
        required("run_id", ID),
        required("agent", sa.Text),
        required("user", sa.Text),
        required("rating", sa.Text),
        sa.Column("comment", sa.Text),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="feedback_key"),
    )
    index("one_feedback_per_person", "feedback", "tenant_id", "thread_id", "run_id", "user", unique=True)
    op.create_table(
        "idempotency",
        required("tenant_id", ID),
        required("caller", ID),
        required("key", ID),
        required("fingerprint", sa.Text),
        required("token", sa.Text),
        required("sealed_secret", sa.LargeBinary),
        required("locked_until", TIME),
        sa.Column("status", sa.Integer),
        sa.Column("sealed_reply", sa.LargeBinary),
        required("expires_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "caller", "key", name="idempotency_key"),
    )
    index("idempotency_by_expiry", "idempotency", "expires_at")
    op.create_table(
        "inbox",
        required("tenant_id", ID),
        required("run_id", ID),
        required("id", ID),
        required("kind", sa.Text),
        required("sealed_item", sa.LargeBinary),
        required("request_id", sa.Text),
        sa.PrimaryKeyConstraint("tenant_id", "run_id", "id", name="inbox_key"),
    )
    op.create_table(
        "installation",
        required("name", ID),
        required("value", sa.Text),
        sa.PrimaryKeyConstraint("name", name="installation_key"),
    )
    op.create_table(
        "journal",
        required("tenant_id", ID),
        required("thread_id", ID),
        required("seq", sa.Integer),
        required("run_id", ID),
        required("kind", sa.Text),
        sa.Column("call_id", sa.Text),
        sa.Column("request_id", sa.Text),
        required("created_at", TIME),
        sa.Column("steps", sa.LargeBinary),
        required("body", sa.Text),
        sa.PrimaryKeyConstraint("tenant_id", "thread_id", "seq", name="journal_key"),
    )
    op.create_table(
        "knowledge_documents",
        required("tenant_id", ID),
        required("id", ID),
        required("name", sa.Text),
        sa.Column("url", sa.Text),
        sa.Column("sitemap", sa.Text),
        required("status", sa.Text),
        sa.Column("error", JSON),
        required("attempts", sa.Integer),
        sa.Column("due_at", TIME),
        required("edition", ID),
        sa.Column("format", sa.Text),
        required("size", sa.Integer),
        required("digest", sa.Text),
        required("passages", sa.Integer),
        required("space", ID),
        sa.Column("embedded_at", TIME),
        required("created_at", TIME),
        required("updated_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="knowledge_documents_key"),
    )
    index("documents_by_due", "knowledge_documents", "tenant_id", "due_at")
    index("documents_by_edition", "knowledge_documents", "tenant_id", "edition")
    index("documents_by_space", "knowledge_documents", "tenant_id", "space", "passages", "embedded_at")
    index("one_document_per_url", "knowledge_documents", "tenant_id", "url", unique=True)
    op.create_table(
        "knowledge_passages",
        required("tenant_id", ID),
        required("number", sa.BigInteger),
        required("edition", ID),
        required("position", sa.Integer),
        sa.Column("page", sa.Integer),
        required("terms", sa.Text),
        sa.Column("heading", sa.Text),
        required("text", sa.Text),
        sa.PrimaryKeyConstraint("tenant_id", "number", name="knowledge_passages_key"),
    )
    index("passages_by_edition", "knowledge_passages", "tenant_id", "edition", "position", "number")
    op.create_table(
        "knowledge_scraps",
        required("tenant_id", ID),
        required("edition", ID),
        required("due_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "edition", name="knowledge_scraps_key"),
    )
    index("scraps_by_due", "knowledge_scraps", "due_at")
    op.create_table(
        "knowledge_upkeep",
        required("tenant_id", ID),
        sa.Column("due_at", TIME),
        required("changes", sa.BigInteger),
        required("revision", sa.Integer),
        required("holder", sa.Text),
        required("held_until", sa.BigInteger),
        sa.Column("setback", JSON),
        sa.PrimaryKeyConstraint("tenant_id", name="knowledge_upkeep_key"),
    )
    index("upkeep_by_due", "knowledge_upkeep", "due_at")
    op.create_table(
        "knowledge_vectors",
        required("tenant_id", ID),
        required("number", sa.BigInteger),
        required("space", ID),
        required("sketch", SKETCH),
        required("vector", VECTOR),
        sa.PrimaryKeyConstraint("tenant_id", "number", name="knowledge_vectors_key"),
        sa.ForeignKeyConstraint(
            ["tenant_id", "number"],
            ["knowledge_passages.tenant_id", "knowledge_passages.number"],
            name="knowledge_vectors_in_knowledge_passages",
            ondelete="CASCADE",
        ),
    )
    index("sketches", "knowledge_vectors", "tenant_id", "space", "number", "sketch")
    op.create_table(
        "mailing_keys",
        required("tenant_id", ID),
        required("sealed_key", sa.LargeBinary),
        sa.Column("webhook_hash", sa.Text),
        sa.PrimaryKeyConstraint("tenant_id", name="mailing_keys_key"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="mailing_keys_in_tenants"),
    )
    op.create_table(
        "meters",
        required("tenant_id", ID),
        required("minute", sa.BigInteger),
        required("requests", sa.BigInteger),
        required("day", ID),
        required("day_cost", sa.BigInteger),
        required("day_tokens", sa.BigInteger),
        required("month", ID),
        required("month_cost", sa.BigInteger),
        required("month_tokens", sa.BigInteger),
        sa.PrimaryKeyConstraint("tenant_id", name="meters_key"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="meters_in_tenants"),
    )
    op.create_table(
        "model_calls",
        required("tenant_id", ID),
        required("run_id", ID),
        required("id", ID),
        sa.Column("agent", sa.Text),
        sa.Column("user", sa.Text),
        sa.Column("step_started_us", sa.BigInteger),
        required("model", sa.Text),
        required("purpose", sa.Text),
        required("platform", sa.Boolean),
        required("repeated", sa.Boolean),
        required("input_tokens", sa.BigInteger),
        required("cached_tokens", sa.BigInteger),
        required("output_tokens", sa.BigInteger),
        required("tokens_saved", sa.Integer),
        sa.Column("cost", sa.BigInteger),
        required("estimated", sa.Boolean),
        required("duration_ms", sa.Integer),
        sa.Column("first_token_ms", sa.Integer),
        sa.Column("error", sa.Text),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "run_id", "id", name="model_calls_key"),
    )
    index("model_calls_by_time", "model_calls", "tenant_id", "created_at")
    op.create_table(
        "notices",
        required("tenant_id", ID),
        required("id", ID),
        required("channel_kind", sa.Text),
        required("channel", sa.Text),
        required("event", sa.Text),
        required("run_id", ID),
        required("seq", sa.Integer),
        required("status", sa.Text),
        required("tries", sa.Integer),
        required("attempts", JSON),
        required("due_at", TIME),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="notices_key"),
    )
    index("notices_by_time", "notices", "due_at", where="status = 'pending'")
    op.create_table(
        "receipts",
        required("tenant_id", ID),
        required("token", ID),
        required("run_id", ID),
        required("joined", sa.Boolean),
        sa.PrimaryKeyConstraint("tenant_id", "token", name="receipts_key"),
    )
    op.create_table(
        "runs",
        required("tenant_id", ID),
        required("id", ID),
        required("thread_id", ID),
        required("agent", sa.Text),
        sa.Column("model", sa.Text),
        required("user", sa.Text),
        required("started_by", sa.Text),
        required("metadata", JSON),
        sa.Column("output_schema", sa.Text),
        sa.Column("parent_id", ID),
        sa.Column("approval_id", ID),
        required("depth", sa.Integer),
        required("request_id", ID),
        sa.Column("cause_request_id", sa.Text),
        sa.Column("traceparent", sa.Text),
        required("status", sa.Text),
        sa.Column("queued_at", TIME),
        sa.Column("finish_reason", sa.Text),
        sa.Column("error", JSON),
        sa.Column("first_seq", sa.Integer),
        sa.Column("last_seq", sa.Integer),
        sa.Column("output_seq", sa.Integer),
        required("deliveries", sa.Integer),
        required("held", sa.Boolean),
        required("cancel_requested", sa.Boolean),
        required("has_effects", sa.Boolean),
        required("has_children", sa.Boolean),
        required("has_artifacts", sa.Boolean),
        required("input_tokens", sa.BigInteger),
        required("cached_tokens", sa.BigInteger),
        required("output_tokens", sa.BigInteger),
        sa.Column("cost", sa.BigInteger),
        required("estimated", sa.Boolean),
        sa.Column("slot", sa.Integer),
        sa.Column("node", ID),
        required("fence", sa.Integer),
        sa.Column("lease_until", sa.BigInteger),
        required("recoveries", sa.Integer),
        required("created_at", TIME),
        sa.Column("ended_at", TIME),
        sa.Column("deleted_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="runs_key"),
    )
    index(
        "one_active_run_per_thread", "runs", "tenant_id", "thread_id", where="ended_at IS NULL", unique=True
    )
    index(
        "one_run_per_slot", "runs", "tenant_id", "slot", where="status IN ('queued', 'running')", unique=True
    )
    index("runs_by_parent", "runs", "tenant_id", "parent_id", where="parent_id IS NOT NULL")
    index("runs_by_request", "runs", "request_id", "tenant_id")
    index("runs_by_thread", "runs", "thread_id", "tenant_id")
    index("runs_paused", "runs", "tenant_id", "id", where="coalesce(status = 'paused', false)")
    op.create_table(
        "schedules",
        required("tenant_id", ID),
        required("name", ID),
        required("agent", sa.Text),
        required("input", sa.Text),
        sa.Column("model", sa.Text),
        required("cron", sa.Text),
        required("time_zone", sa.Text),
        required("saved_by", sa.Text),
        sa.Column("next_at", TIME),
        sa.Column("last_run_id", ID),
        required("created_at", TIME),
        required("updated_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "name", name="schedules_key"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="schedules_in_tenants"),
    )
    index("schedules_by_time", "schedules", "next_at")
    op.create_table(
        "settings",
        required("tenant_id", ID),
        required("kind", ID),
        required("name", ID),
        required("body", JSON),
        sa.Column("sealed_secrets", sa.LargeBinary),
        required("created_at", TIME),
        required("updated_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "kind", "name", name="settings_key"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name="settings_in_tenants"),
    )
    op.create_table(
        "shares",
        required("tenant_id", ID),
        required("thread_id", ID),
        required("user", ID),
        required("shared_by", sa.Text),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "thread_id", "user", name="shares_key"),
    )
    index("shares_by_user", "shares", "tenant_id", "user")
    op.create_table(
        "shown",
        required("tenant_id", ID),
        required("thread_id", ID),
        required("digest", ID),
        required("body", sa.Text),
        sa.PrimaryKeyConstraint("tenant_id", "thread_id", "digest", name="shown_key"),
    )
    op.create_table(
        "snapshots",
        required("tenant_id", ID),
        required("id", ID),
        required("kind", sa.Text),
        required("url", sa.Text),
        required("subject", ID),
        required("run_id", ID),
        required("size", sa.Integer),
        required("created_at", TIME),
        required("content", sa.LargeBinary),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="snapshots_key"),
    )
    index("snapshots_by_subject", "snapshots", "tenant_id", "subject", "id")
    op.create_table(
        "suppressions",
        required("tenant_id", ID),
        required("id", ID),
        sa.Column("address", sa.Text),
        required("reason", sa.Text),
        required("source", sa.Text),
        required("active", sa.Boolean),
        sa.Column("lift", sa.Integer),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="suppressions_key"),
    )
    index(
        "one_suppression_per_lift", "suppressions", "tenant_id", "lift", where="lift IS NOT NULL", unique=True
    )
    index("suppressions_by_time", "suppressions", "tenant_id", "created_at")
    op.create_table(
        "thread_words",
        required("tenant_id", ID),
        required("word", ID),
        required("thread_id", ID),
        required("in_title", sa.Boolean),
        sa.PrimaryKeyConstraint("tenant_id", "word", "thread_id", "in_title", name="thread_words_key"),
    )
    index("thread_words_by_thread", "thread_words", "tenant_id", "thread_id")
    op.create_table(
        "threads",
        required("tenant_id", ID),
        required("id", ID),
        required("user", sa.Text),
        required("metadata", JSON),
        required("agent", sa.Text),
        sa.Column("parent_id", ID),
        sa.Column("root_id", ID),
        sa.Column("branched_from", ID),
        sa.Column("title", sa.Text),
        required("archived", sa.Boolean),
        required("context_seq", sa.Integer),
        required("activity", ID),
        required("indexed_seq", sa.Integer),
        required("indexed", sa.Boolean),
        required("created_at", TIME),
        required("active_at", TIME),
        sa.Column("deleted_at", TIME),
        sa.Column("erased_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="threads_key"),
    )
    index("threads_by_activity", "threads", "tenant_id", "activity", where="parent_id IS NULL")
    index("threads_by_root", "threads", "tenant_id", "root_id", where="root_id IS NOT NULL")
    index("threads_by_user", "threads", "user", "tenant_id")
    index("threads_unindexed", "threads", "tenant_id", "activity", where="indexed IS FALSE")
    op.create_table(
        "waits",
        required("tenant_id", ID),
        required("id", ID),
        required("run_id", ID),
        required("thread_id", ID),
        required("seq", sa.Integer),
        required("agent", sa.Text),
        required("user", sa.Text),
        required("type", sa.Text),
        sa.Column("tool", sa.Text),
        sa.Column("call_id", sa.Text),
        sa.Column("child_id", ID),
        required("status", sa.Text),
        sa.Column("answer", sa.Text),
        sa.Column("decided_by", sa.Text),
        sa.Column("decided_at", TIME),
        sa.Column("decision_request_id", sa.Text),
        sa.Column("decision_token", sa.Text),
        sa.Column("expires_at", TIME),
        sa.Column("due_at", TIME),
        required("created_at", TIME),
        sa.PrimaryKeyConstraint("tenant_id", "id", name="waits_key"),
    )
    index("waits_by_run", "waits", "run_id", "tenant_id")
    index("waits_by_thread", "waits", "thread_id", "tenant_id")
    index(
        "waits_by_time", "waits", "due_at", where="due_at IS NOT NULL AND coalesce(status = 'pending', false)"
    )
    index("waits_by_tool", "waits", "tool", "status", "tenant_id", "id")
    index(
        "waits_for_children",
        "waits",
        "tenant_id",
        "child_id",
        where="child_id IS NOT NULL AND coalesce(status = 'pending', false)",
    )
    index("waits_pending", "waits", "tenant_id", "id", where="status = 'pending'")
    connection = op.get_bind()
    on_postgres = connection.dialect.name == "postgresql"
    for statement in POSTGRES_SEARCH if on_postgres else SQLITE_SEARCH:
        connection.exec_driver_sql(statement)
    if on_postgres:
        # It may be missing, or this role may not add it. Search uses it once it is there.
        with suppress(sa.exc.DBAPIError), connection.begin_nested():
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
