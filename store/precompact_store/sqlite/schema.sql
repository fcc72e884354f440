-- Names are UTF-8 blobs, since they may hold NUL and lone surrogates. Times are Unix seconds.
-- erasure.py explains the padding.

CREATE TABLE namespaces (
    name BLOB PRIMARY KEY,
    identity TEXT NOT NULL,
    deletions INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace BLOB NOT NULL,
    name BLOB NOT NULL,
    position INTEGER NOT NULL DEFAULT 0,
    hash TEXT NOT NULL DEFAULT '',
    weight INTEGER NOT NULL DEFAULT 0,
    mark INTEGER,
    updated REAL NOT NULL DEFAULT 0,
    UNIQUE (namespace, name)
);
CREATE INDEX conversations_by_age ON conversations (namespace, updated);

CREATE TABLE events (
    conversation INTEGER NOT NULL,
    position INTEGER NOT NULL,
    hash TEXT NOT NULL,
    padding BLOB NOT NULL,
    landmark BLOB,
    body BLOB NOT NULL,
    UNIQUE (conversation, position)
);
CREATE INDEX landmarks ON events (conversation, landmark, position) WHERE landmark IS NOT NULL;

CREATE TABLE writers (
    conversation INTEGER NOT NULL,
    name BLOB NOT NULL,
    counter INTEGER NOT NULL,
    PRIMARY KEY (conversation, name)
) WITHOUT ROWID;

CREATE TABLE payloads (
    conversation INTEGER NOT NULL,
    padding BLOB NOT NULL,
    digest BLOB NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (conversation, digest)
);

CREATE TABLE slots (
    conversation INTEGER NOT NULL,
    version INTEGER NOT NULL,
    padding BLOB NOT NULL,
    name BLOB NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (conversation, name, version)
);

-- Deleted conversations whose rows are still being removed.
CREATE TABLE erasing (conversation INTEGER PRIMARY KEY);

CREATE TABLE parked (
    namespace BLOB NOT NULL,
    conversation BLOB NOT NULL,
    writer BLOB NOT NULL,
    counter INTEGER NOT NULL,
    since REAL NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (namespace, conversation, writer, counter)
);

-- A row for each conversation that is queued or leased.
CREATE TABLE work (
    conversation INTEGER PRIMARY KEY,
    namespace BLOB NOT NULL,
    due REAL NOT NULL,
    lead REAL NOT NULL,
    token TEXT,
    expires REAL,
    -- What appends have asked for since the claim.
    next_lead REAL NOT NULL DEFAULT 0,
    again INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX queue ON work (namespace, expires, due - lead);

CREATE TABLE tallies (
    namespace BLOB NOT NULL,
    name BLOB NOT NULL,
    amount REAL NOT NULL,
    PRIMARY KEY (namespace, name)
) WITHOUT ROWID;

CREATE TABLE holders (
    namespace BLOB NOT NULL,
    "group" BLOB NOT NULL,
    name BLOB NOT NULL,
    expires REAL NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (namespace, "group", name)
) WITHOUT ROWID;

CREATE TABLE notices (
    namespace BLOB NOT NULL,
    number INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (namespace, number)
) WITHOUT ROWID;
