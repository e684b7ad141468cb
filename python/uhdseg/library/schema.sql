-- Version 1. Arrays are little-endian; paths are absolute, in the file system's own bytes.
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    json TEXT NOT NULL
);

CREATE TABLE videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    seconds REAL NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    picture_share REAL NOT NULL,
    digest BLOB NOT NULL,
    checksum INTEGER NOT NULL,
    arrival INTEGER NOT NULL -- the order asked for, where ids follow the order in which workers finished
);
CREATE INDEX videos_by_digest ON videos (digest);

-- The bulk is kept in tables of its own, so that a pass over all videos reads only what it needs.
CREATE TABLE scores (
    video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
    quantiles BLOB NOT NULL -- float32, 16 for each concept
);

CREATE TABLE shortlist (
    video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
    keys BLOB NOT NULL -- int8, in rows of 64
);

CREATE TABLE signatures (
    video INTEGER PRIMARY KEY REFERENCES videos ON DELETE CASCADE,
    doubt REAL NOT NULL,
    poster BLOB NOT NULL, -- JPEG
    appearance BLOB NOT NULL, -- float32
    times BLOB NOT NULL, -- float32
    thumbnails BLOB NOT NULL -- uint8, 32 x 32 for each time
);

-- For a copy, a moment t of `video` is at start + speed * t in `other`. Both are null for takes of one scene.
CREATE TABLE links (
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    similarity REAL NOT NULL,
    start REAL,
    speed REAL,
    unbroken INTEGER NOT NULL,
    PRIMARY KEY (video, other)
) WITHOUT ROWID;
CREATE INDEX links_by_other ON links (other);
